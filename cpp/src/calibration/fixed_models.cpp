#include "calibration/fixed_models.hpp"

namespace sparsetomo {
namespace {

// The fraction of pairs that are taken to be limited by noise and not by drift. On simulated tanks
// with drift, coupling or a noise floor, the mean contrast error was 40 % for a fraction of 0, 38 %
// for 0.1, 39 % for 0.25 and 46 % for 0.5. Of the best, 0.25 copes best with a high noise floor.
constexpr double kNoiseLimitedFraction = 0.25;

// 1 / factor minimizes sum w^2 |incident - model / factor|^2. Here w = weight / hypot(|model|,
// median |model|), so that the nearest pairs, which are the worst modelled, do not decide it.
Complex fit_common_factor(const RawReadings& readings) {
  const Eigen::ArrayXXcd model = readings.get_model();
  const Eigen::ArrayXXd power = model.abs2();
  const Eigen::ArrayXXd precision =
      readings.weights.square() / (power + compute_quantile(power, readings.get_mask(), 0.5));
  const Complex overlap = (precision * model.conjugate() * readings.incident).sum();
  require(std::abs(overlap) > 0, "incident does not resemble the modelled field: no gain fits it");
  return (precision * power).sum() / overlap;
}

}  // namespace

Eigen::ArrayXXcd compute_fixed_factors(const RawReadings& readings, Calibration model,
                                       const Eigen::ArrayXXd& path_lengths) {
  const BoolArray mask = readings.get_mask();
  if (model == Calibration::none) return mask.cast<double>().cast<Complex>();
  if (model == Calibration::gain) return fit_common_factor(readings) * mask.cast<double>();
  Eigen::ArrayXXcd factors = divide_or_zero(readings.get_model(), readings.incident);
  for (Index t = 0; model == Calibration::views && t < mask.cols(); ++t) {
    Index opposite = 0;
    mask.col(t).select(path_lengths.col(t), -INFINITY).maxCoeff(&opposite);
    factors.col(t) = Complex(factors(opposite, t)) * mask.col(t).cast<double>();
  }
  return factors;
}

// A calibrated reading has two errors. Drift and direct coupling grow with the incident field.
// Noise grows with the factor, and a factor far below the rest marks a null that the model has
// and the instrument has not. Taking the two as equal for a weak pair,
//
//   error = hypot(|empty|, |weak empty| max(g, 1 / g)),   g = |factor| / median |factor|.
//
// It is the empty field, since the nulls of a reference object are where its model is least sure.
Eigen::ArrayXXd compute_fixed_weights(const RawReadings& readings, const Eigen::ArrayXXcd& factors,
                                      Weighting weighting) {
  if (weighting == Weighting::uniform) return readings.weights;
  const BoolArray mask = readings.get_mask();
  Eigen::ArrayXXd variance = readings.empty_field.abs2();
  if (weighting != Weighting::incident) {
    const Eigen::ArrayXXd magnitude = factors.abs();
    const Eigen::ArrayXXd ratio = magnitude / compute_quantile(magnitude, mask, 0.5);
    const double weak_power = compute_quantile(variance, mask, kNoiseLimitedFraction);
    variance += weak_power * ratio.max(ratio.inverse()).square();
  }
  return mask.select(readings.weights / variance.sqrt(), 0);
}

}  // namespace sparsetomo
