#include "calibration/antenna_gains.hpp"

#include <numbers>
#include <numeric>

#include "calibration/antenna_terms.hpp"

namespace sparsetomo {
namespace {

// The Cauchy loss halves the weight of a residual of this many standard deviations.
constexpr double kCauchyScale = 2.5;
// The modelled fields are no more exact than this.
constexpr double kMinRelativeResidual = 1e-5;

Eigen::ArrayXcd normalize_to_unit_modulus(const Eigen::ArrayXcd& values) {
  return values.unaryExpr(
      [](Complex z) { return std::norm(z) > 0 ? z / std::sqrt(std::norm(z)) : Complex(1); });
}

/// The phases from the leading singular vectors of the weighted phasors, which needs no phase
/// unwrapping, and the magnitudes from a linear fit of their logarithms.
Eigen::ArrayXcd initialize_gains(const Eigen::ArrayXXcd& incident, const Eigen::ArrayXXcd& model,
                                 const Eigen::ArrayXXd& weights) {
  constexpr int kMaxIterations = 300;
  const Eigen::ArrayXXcd ratio = divide_or_zero(incident, model);
  const Eigen::ArrayXXd magnitude = compute_magnitude(ratio).max(1e-150);
  const Eigen::MatrixXcd phasors = ratio * (weights / magnitude);
  Eigen::VectorXcd left, right = Eigen::VectorXcd::Ones(ratio.cols());
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    left = phasors.lazyProduct(right);
    const Eigen::VectorXcd next = phasors.adjoint().lazyProduct(left).eval().normalized();
    const double change = (next - right).squaredNorm();
    right = next;
    if (change < 1e-7) break;
  }
  Eigen::ArrayXcd phases(ratio.rows() + ratio.cols());
  phases << left.array(), right.conjugate().array();
  const Eigen::ArrayXXd logarithms = weights * magnitude.log();
  const Eigen::ArrayXd levels =
      AntennaTermSolver(weights).solve(sum_per_antenna(logarithms).cast<Complex>()).col(0).real();
  return normalize_to_unit_modulus(phases) * levels.exp();
}

/// The scale of each pair's error: its field, but no less than that of a weak pair.
Eigen::ArrayXXd compute_squared_error_scale(const Eigen::ArrayXXcd& model, const BoolArray& mask) {
  const Eigen::ArrayXXd power = model.abs2();
  return power + std::max(0.5 * compute_quantile(power, mask, 0.25), 1e-300);
}

void update_residual(const Eigen::ArrayXXcd& incident, const Eigen::ArrayXXcd& model,
                     const Eigen::ArrayXXd& squared_scale, const BoolArray& mask, GainFit& fit) {
  const double count = mask.count();
  const double gain_count = mask.rowwise().any().count() + mask.colwise().any().count() - 1;
  fit.residual =
      (incident * expand_factors(fit.gains.inverse(), model.rows()) - model) * mask.cast<double>();
  const Eigen::ArrayXXd squared = fit.residual.abs2() / squared_scale;
  const double median =
      compute_quantile(squared, mask, 0.5) * count / std::max(count - gain_count, 1.0);
  fit.relative_residual = std::max(std::sqrt(median), kMinRelativeResidual);
  // The median of |z|^2 is ln 2 times the variance of a complex Gaussian z.
  const double variance = fit.relative_residual * fit.relative_residual / std::numbers::ln2;
  fit.precision =
      mask.cast<double>() / (squared_scale * (variance + squared / (kCauchyScale * kCauchyScale)));
}

}  // namespace

GainFit fit_antenna_gains(const Eigen::ArrayXXcd& incident, const Eigen::ArrayXXcd& model,
                          const BoolArray& mask, const Eigen::ArrayXcd& initial_gains) {
  constexpr int kMaxIterations = 12;
  constexpr double kMaxStep = 0.7;
  const Eigen::ArrayXXd squared_scale = compute_squared_error_scale(model, mask);
  const Eigen::ArrayXXd power = model.abs2();
  GainFit fit{initial_gains.size() > 0
                  ? initial_gains
                  : initialize_gains(incident, model, mask.cast<double>() * power / squared_scale)};
  update_residual(incident, model, squared_scale, mask, fit);
  // Iteratively reweighted Gauss-Newton steps on the logarithms of the gains.
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const Eigen::ArrayXXcd gradient = fit.precision * model.conjugate() * fit.residual;
    const Eigen::ArrayXcd step =
        AntennaTermSolver(fit.precision * power).solve(sum_per_antenna(gradient));
    const Eigen::ArrayXd length = step.abs2().sqrt();
    fit.gains *= (step * (kMaxStep / length.max(kMaxStep))).exp();
    update_residual(incident, model, squared_scale, mask, fit);
    if (length.maxCoeff() < 0.05 * fit.relative_residual) break;
  }
  return fit;
}

PathGroups group_by_path_length(const Eigen::ArrayXXd& path_lengths, const BoolArray& mask) {
  std::vector<Index> order(mask.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Index i) { return !mask(i); });
  std::ranges::sort(order, std::greater{}, [&](Index i) { return path_lengths(i); });
  const Index min_size = std::max<Index>(6, std::ssize(order) / 64);
  const double tolerance = 1e-6 * path_lengths.abs().maxCoeff();
  PathGroups groups{Eigen::ArrayXXi::Constant(mask.rows(), mask.cols(), -1), 1};
  for (Index i = 0, size = 0; i < std::ssize(order); ++i, ++size) {
    if (size >= min_size && path_lengths(order[i - 1]) - path_lengths(order[i]) > tolerance) {
      ++groups.count;
      size = 0;
    }
    groups.labels(order[i]) = groups.count - 1;
  }
  return groups;
}

GainFit fit_gains_with_multipath(const RawReadings& readings, const PathGroups& groups) {
  constexpr int kMaxIterations = 8;
  const BoolArray mask = readings.get_mask();
  const Eigen::ArrayXXcd model = readings.get_model();
  // Start from the fewest groups that connect all antennas of a ring. The factors of more groups
  // could pass for a phase ramp around it.
  int group_count = 1;
  while (group_count < groups.count &&
         (mask && groups.labels < group_count).count() < mask.rows() + mask.cols())
    ++group_count;
  const Eigen::ArrayXXd initial_weights =
      mask.cast<double>() * ((groups.labels < group_count).cast<double>() + 1e-3);
  GainFit fit{initialize_gains(readings.incident, model, initial_weights)};
  fit.precision = mask.cast<double>();
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const Eigen::ArrayXXcd overlap = fit.precision * model.conjugate() * readings.incident *
                                     expand_factors(fit.gains.inverse(), model.rows());
    Eigen::ArrayXcd factors = Eigen::ArrayXcd::Zero(groups.count);
    Eigen::ArrayXd energies = Eigen::ArrayXd::Constant(groups.count, 1e-300);
    for (Index i = 0; i < mask.size(); ++i) {
      if (!mask(i)) continue;
      factors[groups.labels(i)] += overlap(i);
      energies[groups.labels(i)] += fit.precision(i) * std::norm(model(i));
    }
    factors /= energies;
    if (const Complex longest = factors[0]; longest != 0.0) {
      factors /= longest;
      fit.gains *= std::sqrt(longest);
    }
    const Eigen::ArrayXXcd profile =
        groups.labels.unaryExpr([&](int label) { return factors[std::max(label, 0)]; });
    const double previous_residual = fit.relative_residual;
    fit = fit_antenna_gains(readings.incident, model * profile, mask, fit.gains);
    if (iteration > 1 && fit.relative_residual > 0.98 * previous_residual) break;
  }
  return fit;
}

}  // namespace sparsetomo
