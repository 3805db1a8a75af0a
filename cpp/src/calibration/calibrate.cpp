#include "calibration/antenna_gains.hpp"
#include "calibration/antenna_terms.hpp"
#include "calibration/fixed_models.hpp"
#include "calibration/model_selection.hpp"
#include "calibration/reading_noise.hpp"
#include "calibration/record.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// The error of the forward model as a fraction of the scattered field: for a scanner that the
// model describes, and for one with multipath.
constexpr double kModelError = 0.004;
constexpr double kMultipathModelError = 0.1;
// Ratios of the power of total - incident to that of its noise. A frequency below the first holds
// only noise, and is left out if another is above the second.
constexpr double kNoiseOnlyPowerRatio = 2;
constexpr double kUsefulPowerRatio = 50;

struct CalibratedFrequency {
  /// Empty for a model without antenna gains.
  Eigen::ArrayXcd gains{};
  Eigen::ArrayXXcd factors{};
  Eigen::ArrayXXd weights{};
  BoolArray outliers{};
  /// NaN if the noise is unknown.
  double power_ratio = NAN;
};

struct CalibrationPlan {
  Calibration model;
  Weighting weighting;
  bool is_self_calibrated;
  std::vector<Transceiver> transceivers;
  Eigen::ArrayXXd path_lengths;
};

void check_tolerances(const Tolerances& tolerances) {
  const double position = tolerances.position.value_or(0);
  require(std::isfinite(position) && position >= 0,
          "the position tolerance must be a length of 0 or more, not ", position);
  for (const auto& [name, value] : {std::pair{"permittivity", tolerances.permittivity},
                                    {"conductivity", tolerances.conductivity},
                                    {"drift", tolerances.drift}}) {
    require(value >= 0 && value <= 1, "the ", name, " tolerance is a fraction from 0 to 1, not ",
            value);
  }
}

CalibratedFrequency calibrate_frequency(const RawReadings& readings, const CalibrationPlan& plan) {
  const BoolArray mask = readings.get_mask();
  CalibratedFrequency result;
  GainFit fit;
  if (plan.model == Calibration::antennas) {
    fit = fit_antenna_gains(readings.incident, readings.get_model(), mask);
  } else if (plan.model == Calibration::multipath) {
    fit = fit_gains_with_multipath(readings, group_by_path_length(plan.path_lengths, mask));
  }
  result.gains = fit.gains;
  const bool has_gains = fit.gains.size() > 0;
  if (has_gains) {
    result.factors = expand_factors(fit.gains.inverse(), mask.rows()) * mask.cast<double>();
  } else {
    result.factors = compute_fixed_factors(readings, plan.model, plan.path_lengths);
  }
  result.weights = compute_fixed_weights(readings, result.factors, plan.weighting);
  if (!plan.is_self_calibrated) return result;

  auto [variance, outliers] =
      estimate_noise_from_reciprocity(readings, result.factors, plan.transceivers);
  result.outliers = outliers;
  const BoolArray inliers = mask && !outliers;
  const Eigen::ArrayXXd power = (result.factors * (readings.total - readings.incident)).abs2();
  if (variance.size() == 0 && plan.model == Calibration::antennas)
    variance = estimate_noise_from_residual(readings, result.factors, fit.residual);
  if (variance.size() > 0) {
    result.power_ratio = inliers.select(power / variance, 0).sum() / inliers.count();
  } else {
    variance.setZero(mask.rows(), mask.cols());
  }
  if (has_gains && plan.weighting == Weighting::automatic) {
    const double model_error =
        plan.model == Calibration::multipath ? kMultipathModelError : kModelError;
    // The last term keeps the weights finite if the two scans are equal.
    const double floor = model_error * model_error * compute_quantile(power, inliers, 0.75) +
                         1e-12 * compute_quantile(readings.empty_field.abs2(), mask, 0.5);
    result.weights = readings.weights / (variance + floor).sqrt();
  }
  result.weights *= inliers.cast<double>();
  return result;
}

/// Moves the frequencies that hold only noise from `readings` to the returned list, unless all do.
std::vector<double> remove_noise_only_frequencies(const Setup& setup,
                                                  const std::vector<Transceiver>& transceivers,
                                                  std::vector<RawReadings>& readings) {
  const auto removed = std::ranges::stable_partition(
      readings, [&](const RawReadings& entry) { return !is_noise_only(entry, transceivers); });
  std::vector<double> frequencies;
  if (removed.size() == readings.size()) return frequencies;
  for (const RawReadings& entry : removed)
    frequencies.push_back(setup.frequencies[entry.frequency]);
  readings.erase(removed.begin(), removed.end());
  return frequencies;
}

}  // namespace

Measurement calibrate(const Setup& setup, const FieldData& total, const FieldData& incident,
                      TimeConvention time_convention, const CalibrateOptions& options,
                      const Hooks& hooks) {
  const RunScope scope(hooks);
  check_tolerances(options.tolerances);
  std::vector<RawReadings> readings =
      collect_readings(setup, total, incident, time_convention, options);
  CalibrationPlan plan{options.calibration, options.weighting,
                       options.calibration >= Calibration::antennas, find_transceivers(setup),
                       compute_path_lengths(setup)};
  std::vector<double> excluded = remove_noise_only_frequencies(setup, plan.transceivers, readings);
  CalibrationRecord record = plan.is_self_calibrated
                                 ? select_calibration_model(setup, readings, options)
                                 : CalibrationRecord{.model = plan.model, .setup = setup};
  if (options.calibration == Calibration::pairs && !options.reference)
    record.warnings = diagnose_pair_calibration(setup, readings);
  plan.model = record.model;
  if (record.setup != setup) update_empty_fields(record.setup, readings);

  std::vector<CalibratedFrequency> calibrated(readings.size());
  parallel_for(std::ssize(readings),
               [&](Index i) { calibrated[i] = calibrate_frequency(readings[i], plan); });
  const bool has_signal = std::ranges::any_of(
      calibrated, [](const auto& entry) { return entry.power_ratio > kUsefulPowerRatio; });

  const auto allocate = [&]<class T>(std::vector<Matrix<T>>& values) {
    values.assign(setup.frequency_count(), {setup.receiver_count(), setup.transmitter_count()});
  };
  Measurement data{setup, {}, {}, options.grid, options.reference};
  allocate(data.scattered);
  allocate(data.weights);
  if (plan.is_self_calibrated) {
    allocate(record.baseline);
    allocate(record.rejected);
    record.drift_tolerance = options.tolerances.drift;
  }
  for (Index i = 0; i < std::ssize(readings); ++i) {
    const RawReadings& raw = readings[i];
    const CalibratedFrequency& entry = calibrated[i];
    const Index f = raw.frequency;
    if (entry.gains.size() > 0) store_antenna_factors(entry.gains, setup, f, record.gains);
    if (has_signal && entry.power_ratio < kNoiseOnlyPowerRatio) {
      excluded.push_back(setup.frequencies[f]);
      continue;
    }
    const Eigen::ArrayXXcd reference_field = raw.reference_field * raw.get_mask().cast<double>();
    data.scattered[f] =
        to_matrix<Complex>(entry.factors * (raw.total - raw.incident) + reference_field);
    data.weights[f] = to_matrix<double>(entry.weights);
    if (!plan.is_self_calibrated) continue;
    record.baseline[f] = to_matrix<Complex>(entry.factors * raw.incident - reference_field);
    record.rejected[f] = to_matrix<std::uint8_t>(entry.outliers);
  }
  std::ranges::sort(excluded);
  record.excluded_frequencies = std::move(excluded);
  data.calibration = std::move(record);
  check(data);
  return data;
}

}  // namespace sparsetomo
