#include "calibration/reading_noise.hpp"

#include <array>

#include "calibration/antenna_terms.hpp"

namespace sparsetomo {
namespace {

constexpr Index kMinSampleCount = 12;
// A complex Gaussian exceeds this many variances with probability exp(-25).
constexpr double kOutlierThreshold = 25;

/// The variance is a non-negative combination of these: a noise floor in the instrument, a floor
/// in the field, and an error proportional to the reading.
using VarianceComponents = std::array<Eigen::ArrayXXd, 3>;

VarianceComponents make_components(const RawReadings& readings, const Eigen::ArrayXXcd& factors) {
  const Eigen::ArrayXXd power = factors.abs2();
  return {power, readings.get_mask().cast<double>(),
          power * readings.total.abs2().min(readings.incident.abs2())};
}

Eigen::ArrayXXd combine_components(const VarianceComponents& components,
                                   const Eigen::Array3d& scales) {
  return scales[0] * components[0] + scales[1] * components[1] + scales[2] * components[2] + 1e-300;
}

/// Multiplicative updates towards the maximum likelihood, with the samples clipped at the outlier
/// threshold of the current estimate. They start from equal contributions to the median sample.
Eigen::Array3d fit_variance_scales(const VarianceComponents& components,
                                   const Eigen::ArrayXXd& samples, const BoolArray& mask) {
  constexpr int kIterationCount = 10;
  Eigen::Array3d scales;
  for (int i = 0; i < 3; ++i) scales[i] = compute_quantile(samples / components[i], mask, 0.5) / 2;
  for (int iteration = 0; iteration < kIterationCount && scales.maxCoeff() > 0; ++iteration) {
    const Eigen::ArrayXXd inverse =
        mask.select(combine_components(components, scales).inverse(), 0);
    const Eigen::ArrayXXd ratio = samples * inverse;
    const Eigen::ArrayXXd weights = inverse * (ratio < kOutlierThreshold).cast<double>();
    for (int i = 0; i < 3; ++i) {
      scales[i] *= (weights * components[i] * ratio).sum() /
                   std::max((weights * components[i]).sum(), 1e-300);
    }
  }
  return scales;
}

/// The square (transceiver, transceiver) array, whose transpose holds the reciprocal readings.
template <class Array>
Array select_transceivers(const Array& values, const std::vector<Transceiver>& transceivers) {
  const Index count = std::ssize(transceivers);
  return Array::NullaryExpr(count, count, [&](Index i, Index j) {
    return values(transceivers[i].receiver, transceivers[j].transmitter);
  });
}

Eigen::ArrayXXcd compute_phasors(const Eigen::ArrayXXcd& values) {
  return values / compute_magnitude(values).max(1e-150);
}

/// The Rayleigh test: |sum|^2 / count of random phasors is exponentially distributed.
bool is_coherent(const Eigen::ArrayXXcd& phasors) {
  constexpr double kThreshold = 12;
  const double count = phasors.abs2().sum();
  return std::norm(phasors.sum()) > std::min(kThreshold, count / 2) * count;
}

/// Whether the columns of the phasors correlate, as they do if the phasors factor into gains.
bool has_correlated_columns(const Eigen::ArrayXXcd& phasors) {
  const Eigen::MatrixXcd values = phasors;
  const Eigen::MatrixXd mask = phasors.abs2();
  Eigen::MatrixXd power = values.adjoint().lazyProduct(values).cwiseAbs2();
  Eigen::MatrixXd expected = mask.transpose().lazyProduct(mask);
  power.diagonal().setZero();
  expected.diagonal().setZero();
  return power.sum() > 2 * expected.sum();
}

}  // namespace

bool is_noise_only(const RawReadings& readings, const std::vector<Transceiver>& transceivers) {
  if (readings.get_mask().count() < kMinSampleCount) return false;
  const Eigen::ArrayXXcd change = compute_phasors(readings.total * readings.incident.conjugate());
  if (is_coherent(change)) return false;
  const Eigen::ArrayXXcd square = select_transceivers(change, transceivers);
  // Each reciprocal pair appears twice, which doubles the statistic.
  const Eigen::MatrixXcd products = square * square.transpose().conjugate();
  return !is_coherent(Eigen::MatrixXcd(products.triangularView<Eigen::StrictlyLower>())) &&
         !has_correlated_columns(
             compute_phasors(readings.incident * readings.get_model().conjugate()));
}

NoiseEstimate estimate_noise_from_reciprocity(const RawReadings& readings,
                                              const Eigen::ArrayXXcd& factors,
                                              const std::vector<Transceiver>& transceivers) {
  NoiseEstimate estimate{.outliers = BoolArray::Zero(factors.rows(), factors.cols())};
  const BoolArray measured = select_transceivers(readings.get_mask(), transceivers);
  const BoolArray mask = measured && measured.transpose();
  const double sample_count = mask.count() / 2, transceiver_count = std::ssize(transceivers);
  if (sample_count < kMinSampleCount + transceiver_count) return estimate;

  // total / incident is reciprocal whatever the gains. It is scaled by the calibrated field.
  const Eigen::ArrayXXcd ratio =
      select_transceivers(divide_or_zero(readings.total, readings.incident), transceivers);
  const Eigen::ArrayXXd own_level =
      select_transceivers(compute_magnitude(factors * readings.incident), transceivers);
  const Eigen::ArrayXXd level = own_level.min(own_level.transpose());
  const Eigen::ArrayXXd ratio_power = ratio.abs2().min(ratio.abs2().transpose());
  // Where the total field is the larger, the ratio amplifies the noise of the incident scan.
  const Eigen::ArrayXXd scale = level / ((1 + ratio_power.max(1.0)) / 2).sqrt();
  const Eigen::ArrayXXcd asymmetry = scale * (ratio - ratio.transpose());
  const Eigen::ArrayXXcd drift_response =
      scale * (ratio.abs2() <= ratio_power).select(ratio, ratio.transpose());

  const VarianceComponents components = make_components(readings, factors);
  VarianceComponents pair_components;
  for (int i = 0; i < 3; ++i) {
    const Eigen::ArrayXXd square = select_transceivers(components[i], transceivers);
    pair_components[i] = square + square.transpose();
  }
  Eigen::ArrayXXd samples = asymmetry.abs2();
  Eigen::Array3d scales = fit_variance_scales(pair_components, samples, mask);
  // Readings that were copied from their reciprocal pair say nothing about the noise.
  if (!(compute_quantile(samples / level.square(), mask, 0.5) > 1e-20)) return estimate;
  for (int iteration = 0; iteration < 3; ++iteration) {
    const Eigen::ArrayXXd precision =
        mask.select((combine_components(pair_components, scales) + samples / 4).inverse(), 0);
    const Eigen::ArrayXXcd gradient = precision * drift_response.conjugate() * asymmetry;
    const Eigen::ArrayXcd drift =
        AntennaTermSolver(precision * drift_response.abs2()).solve(sum_per_antenna(gradient));
    samples = (asymmetry - drift_response * expand_terms(drift, mask.rows())).abs2() *
              (sample_count / (sample_count - transceiver_count));
    scales = fit_variance_scales(pair_components, samples, mask);
  }
  estimate.variance = combine_components(components, scales);

  // Of two readings that disagree, one with a far larger change is the outlier. Else both may be.
  constexpr double kMinRelativeError = 0.02;
  const Eigen::ArrayXXd threshold =
      (kOutlierThreshold * combine_components(pair_components, scales))
          .max((kMinRelativeError * level).square());
  const Eigen::ArrayXXd change = (ratio - 1.0).abs2();
  for (Index i = 0; i < mask.rows(); ++i) {
    for (Index j = 0; j < mask.cols(); ++j) {
      estimate.outliers(transceivers[i].receiver, transceivers[j].transmitter) =
          mask(i, j) && samples(i, j) > threshold(i, j) && 4 * change(i, j) > change(j, i);
    }
  }
  return estimate;
}

Eigen::ArrayXXd estimate_noise_from_residual(const RawReadings& readings,
                                             const Eigen::ArrayXXcd& factors,
                                             const Eigen::ArrayXXcd& residual) {
  const VarianceComponents components = make_components(readings, factors);
  // The difference of two scans has twice the variance of one.
  return combine_components(
      components, fit_variance_scales(components, 2 * residual.abs2(), readings.get_mask()));
}

}  // namespace sparsetomo
