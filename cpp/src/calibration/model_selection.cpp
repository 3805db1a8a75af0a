#include "calibration/model_selection.hpp"

#include "calibration/antenna_layout.hpp"
#include "calibration/reading_noise.hpp"
#include "calibration/scanner_fit.hpp"

namespace sparsetomo {
namespace {

constexpr Index kMaxExaminedFrequencies = 4;
// Relative residuals of the incident scan under antenna gains. The gains explain the scan up to the
// first or a multiple of the noise. Up to the second, the error is more likely a factor of each
// pair (a switch matrix, antenna patterns, 3-D spreading) than a signal along another path.
constexpr double kMaxAntennaResidual = 0.02;
constexpr double kNoiseMargin = 2;
constexpr double kMaxPairResidual = 0.25;
// Of the residuals with and without a factor per path length.
constexpr double kMaxResidualRatio = 0.6;
// The gain, the medium and a wall have 5 real unknowns, so they can fit fewer path lengths by
// chance.
constexpr Index kMinPathLengthCount = 5;

/// Evenly spaced, and clear of the band edges, where antennas are worst.
std::vector<RawReadings> sample_frequencies(const std::vector<RawReadings>& readings) {
  const Index count = std::min(std::ssize(readings), kMaxExaminedFrequencies);
  std::vector<RawReadings> sample;
  for (Index i = 0; i < count; ++i)
    sample.push_back(readings[(2 * i + 1) * readings.size() / (2 * count)]);
  return sample;
}

template <class Function>
double compute_median_over(const std::vector<RawReadings>& sample, const Function& evaluate) {
  std::vector<double> values;
  for (const RawReadings& readings : sample) values.push_back(evaluate(readings));
  return compute_quantile(std::move(values), 0.5);
}

/// The median noise of the incident scan relative to its field; 0 without reciprocal pairs.
double estimate_relative_noise(const Setup& setup, const std::vector<RawReadings>& sample) {
  const std::vector<Transceiver> transceivers = find_transceivers(setup);
  return compute_median_over(sample, [&](const RawReadings& readings) {
    const Eigen::ArrayXXcd model = readings.get_model();
    const Eigen::ArrayXXd variance =
        estimate_noise_from_reciprocity(readings, divide_or_zero(model, readings.incident),
                                        transceivers)
            .variance;
    if (variance.size() == 0) return 0.0;
    return std::sqrt(compute_quantile(variance / model.abs2(), readings.get_mask(), 0.5) / 2);
  });
}

/// Whether the gains leave enough degrees of freedom for the residual to test them.
bool is_overdetermined(const RawReadings& readings) {
  const BoolArray mask = readings.get_mask();
  return mask.count() >= 1.5 * (mask.rowwise().any().count() + mask.colwise().any().count());
}

bool is_conjugate_explained(const Setup& setup, std::vector<RawReadings> sample,
                            const Tolerances& tolerances, double residual) {
  for (RawReadings& readings : sample) readings.incident = readings.incident.conjugate();
  return refine_scanner(fit_gains_to_setup(setup, sample), sample, tolerances).relative_residual <
         residual / 10;
}

}  // namespace

CalibrationRecord select_calibration_model(const Setup& setup,
                                           const std::vector<RawReadings>& readings,
                                           const CalibrateOptions& options) {
  const std::vector<RawReadings> sample = sample_frequencies(readings);
  const bool is_automatic = options.calibration == Calibration::automatic;
  CalibrationRecord record{.model = is_automatic ? Calibration::pairs : options.calibration,
                           .setup = setup};
  if (!std::ranges::all_of(sample, is_overdetermined)) return record;

  ScannerFit fit = fit_gains_to_setup(setup, sample);
  // An error in a reference object would pass for one in the medium or the positions.
  if (!options.reference && options.calibration != Calibration::multipath)
    fit = refine_scanner(fit, sample, options.tolerances);
  record.setup = fit.setup;
  record.incident_residual = fit.relative_residual;
  if (!is_automatic) return record;
  if (fit.relative_residual <= kMaxAntennaResidual ||
      fit.relative_residual <=
          std::min(kMaxPairResidual, kNoiseMargin * estimate_relative_noise(setup, sample))) {
    record.model = Calibration::antennas;
    return record;
  }
  if (options.reference) return record;

  // Paths outside the model give equal errors to equal path lengths. Factors of pairs do not.
  const Eigen::ArrayXXd path_lengths = compute_path_lengths(setup);
  Index path_length_count = 0;
  const double multipath_residual = compute_median_over(sample, [&](const RawReadings& entry) {
    const PathGroups groups = group_by_path_length(path_lengths, entry.get_mask());
    path_length_count += groups.count;
    return fit_gains_with_multipath(entry, groups).relative_residual;
  });
  const bool is_structured = multipath_residual < kMaxResidualRatio * fit.relative_residual;
  if (!is_structured) return record;
  if (path_length_count >= kMinPathLengthCount) {
    if (is_conjugate_explained(setup, sample, options.tolerances, fit.relative_residual)) {
      record.warnings.emplace_back(kTimeConventionWarning);
      return record;
    }
    if (const auto enclosed = search_metal_wall(setup, sample, options.tolerances);
        enclosed && enclosed->relative_residual < fit.relative_residual / 3) {
      record.model = Calibration::antennas;
      record.setup = enclosed->setup;
      record.incident_residual = enclosed->relative_residual;
      record.warnings.push_back(
          join("the incident scan shows a metal wall of radius ",
               std::get<MetalWall>(record.setup.enclosure).radius,
               " m that the setup lacks. The image allows for it; state it as the enclosure"));
      return record;
    }
  }
  if (fit.relative_residual > kMaxPairResidual) {
    record.model = Calibration::multipath;
    record.warnings.push_back(
        join("the incident scan is ", std::round(100 * fit.relative_residual),
             " % from its model, as an unmodelled "
             "wall or other multipath makes it, so the gain was fitted in the inversion. Positions "
             "in the image are more reliable than values. If the tank has a circular wall, state "
             "it as the enclosure"));
  }
  return record;
}

std::vector<std::string> diagnose_pair_calibration(const Setup& setup,
                                                   const std::vector<RawReadings>& readings) {
  const CalibrationRecord record = select_calibration_model(setup, readings, {});
  if (record.warnings.empty() || record.warnings[0] == kTimeConventionWarning)
    return record.warnings;
  return {
      "the incident scan is dominated by an unmodelled wall or other multipath, so a factor per "
      "pair distorts the image: use calibration=\"auto\""};
}

}  // namespace sparsetomo
