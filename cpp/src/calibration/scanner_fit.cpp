#include "calibration/scanner_fit.hpp"

#include <bit>

#include "calibration/antenna_terms.hpp"
#include "calibration/scanner_parameters.hpp"
#include "physics/constants.hpp"
#include "runtime/threads.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {
namespace {

// Relative residuals of the incident scan. Below the first there is nothing to refine. Below the
// second, a setup explains the scan, and is within reach of Gauss-Newton steps.
constexpr double kNegligibleResidual = 1e-3;
constexpr double kMaxExplainedResidual = 0.1;
// Refinement has to reduce the residual to this fraction. Absorbing random errors does not.
constexpr double kMaxResidualRatio = 0.7;
// In units of the tolerances.
constexpr double kMaxDeviation = 6;
constexpr double kDifferenceStep = 0.01;

/// A bit per ParameterGroup.
using GroupSet = unsigned;
constexpr GroupSet kAllGroups = (1u << kParameterGroupCount) - 1;

/// The negative log-likelihood near the current parameters, with the gains eliminated:
/// x^T hessian x / 2 - right_hand_side^T x.
struct QuadraticModel {
  Eigen::MatrixXd hessian;
  Eigen::VectorXd right_hand_side;
};

/// The derivative of every reading by one global parameter, or by one coordinate of its receiver
/// or transmitter. A reading depends on only one of each, so all are displaced at once.
struct Derivative {
  FieldData displaced_fields;
  Index global_index_or_axis;
  enum { kGlobal, kReceiver, kTransmitter } kind;
};

std::vector<Derivative> compute_derivatives(const ScannerParameters& parameters,
                                            const Eigen::VectorXd& values,
                                            const std::vector<RawReadings>& readings) {
  const auto compute_fields = [&](const Setup& setup) {
    return incident_field(select_frequencies(setup, readings));
  };
  std::vector<Derivative> derivatives;
  for (Index i = 0; i < ScannerParameters::kGlobalCount; ++i) {
    if (!parameters.find_group(i)) continue;
    Eigen::VectorXd displaced = values;
    displaced[i] += kDifferenceStep;
    derivatives.push_back(
        {compute_fields(parameters.make_setup(displaced)), i, Derivative::kGlobal});
  }
  for (Index axis = 0; axis < parameters.get_axis_count(); ++axis) {
    Eigen::VectorXd displaced = values;
    for (Index site = 0; site < parameters.get_sites().count; ++site)
      displaced[parameters.get_position_index(site, axis)] += kDifferenceStep;
    derivatives.push_back(
        {compute_fields(parameters.make_setup(displaced, values)), axis, Derivative::kReceiver});
    if (parameters.get_sites().of_transmitter.empty()) continue;
    derivatives.push_back(
        {compute_fields(parameters.make_setup(values, displaced)), axis, Derivative::kTransmitter});
  }
  return derivatives;
}

QuadraticModel linearize_fit(const ScannerParameters& parameters, const Eigen::VectorXd& values,
                             const ScannerFit& fit, const std::vector<RawReadings>& readings) {
  const std::vector<Derivative> derivatives = compute_derivatives(parameters, values, readings);
  const AntennaSites& sites = parameters.get_sites();
  const Index count = parameters.get_count();
  // The Gram matrix of the Jacobian's columns and, last, the residual.
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(count + 1, count + 1);
  std::vector<std::pair<Index, Complex>> row;
  for (Index f = 0; f < std::ssize(readings); ++f) {
    const Eigen::ArrayXXcd& model = fit.models[f];
    const GainFit& gain_fit = fit.gain_fits[f];
    Eigen::MatrixXcd gain_overlap = Eigen::MatrixXcd::Zero(model.rows() + model.cols(), count + 1);
    for (Index t = 0; t < model.cols(); ++t) {
      for (Index r = 0; r < model.rows(); ++r) {
        const double precision = gain_fit.precision(r, t);
        if (precision == 0) continue;
        row = {{count, gain_fit.residual(r, t)}};
        for (const auto& [fields, index, kind] : derivatives) {
          const Index column = kind == Derivative::kGlobal
                                   ? index
                                   : parameters.get_position_index(kind == Derivative::kReceiver
                                                                       ? sites.of_receiver[r]
                                                                       : sites.of_transmitter[t],
                                                                   index);
          row.emplace_back(column, (fields[f](r, t) - model(r, t)) / kDifferenceStep);
        }
        for (const auto& [i, a] : row) {
          const Complex overlap = precision * std::conj(model(r, t)) * a;
          gain_overlap(r, i) += overlap;
          gain_overlap(model.rows() + t, i) += overlap;
          for (const auto& [j, b] : row) gram(j, i) += precision * (std::conj(a) * b).real();
        }
      }
    }
    const Eigen::MatrixXcd terms =
        AntennaTermSolver(gain_fit.precision * model.abs2()).solve(gain_overlap);
    Eigen::MatrixXd left(2 * terms.rows(), terms.cols()), right(left.rows(), left.cols());
    left << gain_overlap.real(), gain_overlap.imag();
    right << terms.real(), terms.imag();
    gram.noalias() -= left.transpose() * right;
  }
  // A complex reading counts as two real ones, but a reciprocal pair shares its model error.
  Eigen::MatrixXd hessian = gram.topLeftCorner(count, count);
  Eigen::VectorXd right_hand_side = gram.col(count).head(count) + hessian.lazyProduct(values);
  return {std::move(hessian), std::move(right_hand_side)};
}

struct Posterior {
  Eigen::VectorXd mean;
  double log_evidence;
};

/// Under a standard normal prior on the parameters of `groups`, with the others at 0.
Posterior compute_posterior(const ScannerParameters& parameters, const QuadraticModel& model,
                            GroupSet groups) {
  const Eigen::VectorXd is_free =
      Eigen::VectorXd::NullaryExpr(parameters.get_count(), [&](Index i) {
        const auto group = parameters.find_group(i);
        return double(group && (groups >> static_cast<int>(*group) & 1));
      });
  Eigen::MatrixXd system = is_free.asDiagonal() * model.hessian * is_free.asDiagonal();
  system.diagonal().array() += 1;
  const Eigen::LLT<Eigen::MatrixXd> factorization(system);
  Eigen::MatrixXd mean = is_free.cwiseProduct(model.right_hand_side);
  factorization.solveInPlace(mean);
  return {mean, 0.5 * mean.col(0).dot(model.right_hand_side) -
                    factorization.matrixLLT().diagonal().array().log().sum()};
}

GroupSet select_groups(const ScannerParameters& parameters, const QuadraticModel& model) {
  // The log prior odds against an error in each group.
  constexpr double kGroupPenalty = 1;
  std::pair<double, GroupSet> best{0, 0};
  for (GroupSet groups = 1; groups <= kAllGroups; ++groups) {
    const double score = compute_posterior(parameters, model, groups).log_evidence -
                         kGroupPenalty * std::popcount(groups);
    if (score > best.first) best = {score, groups};
  }
  return best.second;
}

class ScannerOptimizer {
 public:
  ScannerOptimizer(const ScannerFit& nominal, const std::vector<RawReadings>& readings,
                   const Tolerances& tolerances)
      : readings_(readings),
        parameters_(nominal.setup, tolerances, readings[readings.size() / 2].frequency),
        values_(Eigen::VectorXd::Zero(parameters_.get_count())),
        fit_(nominal) {}

  /// Returns the refined fit, or nothing if no parameter is in error or one is out of tolerance.
  std::optional<ScannerFit> run() {
    if (fit_.relative_residual > kMaxExplainedResidual) search_permittivity();
    linearize();
    if (fit_.relative_residual <= kMaxExplainedResidual && values_.isZero(0) &&
        select_groups(parameters_, model_) == 0)
      return {};
    iterate(kAllGroups);
    if (fit_.relative_residual > kMaxExplainedResidual) return {};
    const GroupSet groups = select_groups(parameters_, model_);
    if (groups == 0) return {};
    iterate(groups);
    if (values_.lpNorm<Eigen::Infinity>() > kMaxDeviation) return {};
    return fit_;
  }

 private:
  void linearize() { model_ = linearize_fit(parameters_, values_, fit_, readings_); }

  /// The phase of the longest paths wraps within the tolerance of the permittivity.
  void search_permittivity() {
    constexpr Index kIndex = ScannerParameters::kPermittivity;
    if (!parameters_.find_group(kIndex)) return;
    Eigen::VectorXd trial = values_;
    for (const double deviation : {-1.0, 1.0, -2.0, 2.0, -3.5, 3.5}) {
      trial[kIndex] = deviation;
      ScannerFit candidate = fit_gains_to_setup(parameters_.make_setup(trial), readings_);
      if (candidate.relative_residual < fit_.relative_residual) {
        fit_ = std::move(candidate);
        values_ = trial;
      }
    }
  }

  /// Gauss-Newton steps from the current linearization. The last step is not linearized again.
  void iterate(GroupSet groups) {
    constexpr int kMaxIterations = 12;
    constexpr double kMaxStep = 2;
    // In units of the tolerances.
    constexpr double kStepTolerance = 0.05;
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      throw_if_cancelled();
      const Eigen::VectorXd target = compute_posterior(parameters_, model_, groups).mean;
      const double length = (target - values_).lpNorm<Eigen::Infinity>();
      const Eigen::VectorXd trial =
          length > kMaxStep ? values_ + kMaxStep / length * (target - values_) : target;
      ScannerFit candidate = fit_gains_to_setup(parameters_.make_setup(trial), readings_, &fit_);
      if (!std::isfinite(candidate.relative_residual)) return;
      const double ratio = candidate.relative_residual / fit_.relative_residual;
      fit_ = std::move(candidate);
      values_ = trial;
      const bool has_stalled = iteration >= 3 && ratio > 0.97 && length < kMaxStep;
      if ((length < kStepTolerance && ratio > 0.8) || has_stalled) return;
      linearize();
    }
  }

  const std::vector<RawReadings>& readings_;
  ScannerParameters parameters_;
  Eigen::VectorXd values_;
  ScannerFit fit_;
  QuadraticModel model_{};
};

}  // namespace

ScannerFit fit_gains_to_setup(const Setup& setup, const std::vector<RawReadings>& readings,
                              const ScannerFit* previous) {
  ScannerFit fit{setup};
  FieldData fields;
  try {
    fields = incident_field(select_frequencies(setup, readings));
  } catch (const std::invalid_argument&) {
    return fit;  // A trial step moved an antenna through the wall.
  }
  std::vector<double> residuals;
  for (Index f = 0; f < std::ssize(readings); ++f) {
    fit.models.push_back(to_array(fields[f]) + readings[f].reference_field);
    fit.gain_fits.push_back(
        fit_antenna_gains(readings[f].incident, fit.models[f], readings[f].get_mask(),
                          previous ? previous->gain_fits[f].gains : Eigen::ArrayXcd()));
    residuals.push_back(fit.gain_fits[f].relative_residual);
  }
  fit.relative_residual = compute_quantile(residuals, 0.5);
  return fit;
}

ScannerFit refine_scanner(const ScannerFit& nominal, const std::vector<RawReadings>& readings,
                          const Tolerances& tolerances) {
  if (nominal.relative_residual < kNegligibleResidual) return nominal;
  std::optional<ScannerFit> refined;
  try {
    refined = ScannerOptimizer(nominal, readings, tolerances).run();
  } catch (const std::invalid_argument&) {
    return nominal;  // A finite difference moved an antenna through the wall.
  }
  const double max_residual =
      std::min(kMaxExplainedResidual, kMaxResidualRatio * nominal.relative_residual);
  return refined && refined->relative_residual < max_residual ? *refined : nominal;
}

std::optional<ScannerFit> search_metal_wall(const Setup& setup,
                                            const std::vector<RawReadings>& readings,
                                            const Tolerances& tolerances) {
  constexpr int kStepsPerWavelength = 24;
  constexpr int kMaxStepCount = 48;
  const auto* sources = std::get_if<LineSources>(&setup.transmitters);
  if (!sources || setup.enclosure.index() > 0) return {};
  double array_radius = 0;
  for (const auto* positions : {&sources->positions, &setup.receivers}) {
    for (const Point point : *positions)
      array_radius = std::max(array_radius, std::hypot(point.x, point.y));
  }
  const std::vector<RawReadings> lowest{readings.front()};
  const double step = compute_wavelength(setup, lowest[0].frequency) / kStepsPerWavelength;
  // The range of the search has to be a useful fraction of the array, as in a tank.
  if (kMaxStepCount * step < 0.2 * array_radius) return {};
  ScannerFit best{setup};
  Setup trial = setup;
  for (int i = 2; i <= kMaxStepCount && i * step < array_radius; ++i) {
    throw_if_cancelled();
    trial.enclosure = MetalWall{array_radius + i * step};
    ScannerFit candidate = fit_gains_to_setup(trial, lowest);
    if (candidate.relative_residual < best.relative_residual) best = std::move(candidate);
  }
  if (!std::isfinite(best.relative_residual)) return {};
  best = refine_scanner(fit_gains_to_setup(best.setup, readings), readings, tolerances);
  return best.relative_residual < kMaxExplainedResidual / 2 ? std::optional(best) : std::nullopt;
}

}  // namespace sparsetomo
