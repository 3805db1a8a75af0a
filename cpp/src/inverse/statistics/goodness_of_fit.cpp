#include "inverse/statistics/goodness_of_fit.hpp"

#include <algorithm>

#include "calibration/model_selection.hpp"
#include "inverse/statistics/diagnostics.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "inverse/statistics/prediction.hpp"
#include "physics/constants.hpp"
#include "runtime/require.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {
namespace {

/// The relative residual that the forward model's own error may leave.
struct ModelError {
  /// If the data or the incident scan show that the model describes the scanner.
  double verified;
  /// Calibrated measurements of real antennas stay this far from any two-dimensional model.
  double unverified;
};
constexpr ModelError kWeakScattererError{0.12, 0.25};
// A local minimum can come close to the data, but only by being a strong scatterer.
constexpr ModelError kStrongScattererError{0.02, 0.12};
// A difference from a reference object also carries every error in that object's fields.
constexpr double kDifferenceError = 0.5;
// Model error also violates reciprocity and the span of the radiated fields, so it raises the
// estimate of the noise. It is taken to be at most this multiple of that estimate.
constexpr double kMaxModelErrorPerNoise = 4;
// The error in the scattered field, as a multiple of the residual of the incident scan.
constexpr double kModelErrorPerIncidentResidual = 4;
constexpr double kNoiseMargin = 1.2;
// A residual this white is noise, even if it somewhat exceeds an estimate from few samples.
constexpr double kMinWhiteFraction = 0.85;
// No liquid, tissue or plastic has more. Local minima in a liquid often do.
constexpr double kMaxPlausiblePermittivity = 100;
// Beyond this, what looks like noise is more likely shuffled or miscalibrated data.
constexpr double kMaxCredibleNoise = 0.45;
// A refit under another hypothesis has to reduce the residual to this fraction.
constexpr double kRefitRatio = 0.6;
constexpr double kMinEdgeLevel = 0.5;
constexpr double kMinDriftFraction = 0.4;
// Below this relative residual, a pattern in it may be the discretization's.
constexpr double kMinPatternResidual = 0.01;

std::string format_percent(double fraction) { return join(std::round(1000 * fraction) / 10, " %"); }

double compute_relative_residual(const FrequencyData& frequency, const Result& result) {
  return compute_residual(frequency, result).norm() / std::sqrt(frequency.compute_energy());
}

const FrequencyData& find_median_frequency(const std::vector<FrequencyData>& frequencies,
                                           const Result& result) {
  std::vector<std::pair<double, const FrequencyData*>> ranked;
  for (const FrequencyData& frequency : frequencies)
    ranked.emplace_back(compute_relative_residual(frequency, result), &frequency);
  std::ranges::sort(ranked);
  return *ranked[ranked.size() / 2].second;
}

Eigen::MatrixXcf compute_incident_field(const FrequencyData& frequency) {
  Setup setup = frequency.get_setup();
  const Complex permittivity = setup.background_permittivity(frequency.index);
  setup.frequencies = {frequency.frequency};
  setup.background = {{permittivity.real()},
                      {permittivity.imag() / compute_loss_per_conductivity(frequency.frequency)}};
  const Matrix<Complex> field = incident_field(setup)[0];
  return Eigen::MatrixXcd::Map(field.values.data(), field.cols, field.rows)
      .transpose()
      .cast<Complex32>();
}

/// Refits the lowest frequencies under other hypotheses about the data.
class HypothesisTest {
 public:
  HypothesisTest(const FitTest& test, const Result& result)
      : frequencies_(test.frequencies),
        lowest_(test.frequencies.front()),
        refit_(test.refit),
        noise_(result.noise_level.value_or(0)),
        grid_(resize_grid(
            result.grid,
            std::max<Index>(result.grid.get_rank() == 2 ? 32 : 12,
                            choose_pixel_count(get_extent(result.grid), lowest_.wavelength,
                                               result.grid.get_rank() == 2 ? 12 : 8)))),
        max_residual_(std::min(kRefitRatio * compute_relative_residual(lowest_, result),
                               kMaxCredibleNoise)) {}

  bool is_conjugate_better() const {
    const Eigen::ArrayXXcf change = lowest_.data - lowest_.reference_field;
    // Calibration pair by pair multiplies each reading by a modelled field, which was not
    // conjugate.
    const Eigen::ArrayXXcf modelled = compute_incident_field(lowest_) + lowest_.reference_field;
    const Eigen::ArrayXXcf rotation =
        (modelled.abs2() > 0).select(modelled / modelled.conjugate(), 1);
    for (const Eigen::ArrayXXcf& other :
         {Eigen::ArrayXXcf(change.conjugate()), Eigen::ArrayXXcf(rotation * change.conjugate())}) {
      FrequencyData conjugate = lowest_;
      conjugate.data = lowest_.reference_field + other.matrix();
      const double residual = refit_({std::move(conjugate)}, grid_, RefitScope::global);
      if (residual < max_residual_ && is_better(residual, {lowest_})) return true;
    }
    return false;
  }

  bool is_other_polarization_better() const {
    Setup setup = lowest_.get_setup();
    if (setup.get_rank() != 2 || !lowest_.reference_field.isZero(0)) return false;
    setup.polarization =
        setup.polarization == Polarization::tm ? Polarization::te : Polarization::tm;
    const OperatorCache operators(setup, 1e-3);
    // The antennas are sorted already, but the new cache may break ties in another order.
    const auto& receivers = operators.get_receiver_order();
    const auto& transmitters = operators.get_transmitter_order();
    // At one frequency a small object can fit in either polarization, so a second one is added.
    std::vector<FrequencyData> selected{lowest_};
    const auto end = std::ranges::upper_bound(frequencies_, 2 * lowest_.frequency, {},
                                              &FrequencyData::frequency);
    if (end - frequencies_.begin() > 1) selected.push_back(end[-1]);
    std::vector<FrequencyData> swapped = selected;
    for (FrequencyData& frequency : swapped) {
      frequency.operators = &operators;
      frequency.data = frequency.data(receivers, transmitters).eval();
      frequency.weights = frequency.weights(receivers, transmitters).eval();
    }
    // TE has more field components, and so fits any data somewhat better.
    const double noise = std::max(kNoiseMargin * noise_, kWeakScattererError.verified / 2);
    const double residual = refit_(std::move(swapped), grid_, RefitScope::local);
    return residual < 1.5 * noise && is_better(residual, std::move(selected));
  }

 private:
  /// The result may come from a weaker method, so the data as they are get a refit too.
  bool is_better(double residual, std::vector<FrequencyData> original) const {
    return residual < kRefitRatio * refit_(std::move(original), grid_, RefitScope::global);
  }

  const std::vector<FrequencyData>& frequencies_;
  const FrequencyData& lowest_;
  const RefitFunction& refit_;
  double noise_;
  Grid grid_;
  double max_residual_;
};

void diagnose_failure(const FitTest& test, const std::string& finding, bool is_strong,
                      Result& result) {
  if (test.is_approximation) {
    return add_diagnosis(
        result, "approximation",
        join(finding, ": '", result.method, "' is a one-step approximation for weak scatterers"));
  }
  const HypothesisTest hypotheses(test, result);
  if (hypotheses.is_conjugate_better()) {
    add_diagnosis(result, "time_convention",
                  finding +
                      ", and their complex conjugate fits better: they seem to use the other time "
                      "convention, exp(+jwt). Conjugate the fields, or state the convention when "
                      "calibrating");
  } else if (hypotheses.is_other_polarization_better()) {
    const bool is_tm = test.scan.operators->get_setup().polarization == Polarization::tm;
    add_diagnosis(result, "polarization",
                  join(finding, ", and the other polarization fits better: set polarization to ",
                       is_tm ? "TE" : "TM"));
  } else if (is_strong) {
    add_diagnosis(
        result, "local_minimum",
        finding +
            ", and scatters strongly, so it is probably a local minimum. Likely causes: an "
            "object too dense for the lowest frequency, metal, or wrong units or calibration. "
            "Add lower frequencies, or give a start");
  } else {
    add_diagnosis(
        result, "poor_fit",
        finding +
            ". Likely causes: the time convention, units or calibration, the order of the "
            "antennas, the background medium, an unmodelled wall, an object outside the grid, "
            "one that scatters too strongly for this method, or none that rises above the noise");
  }
}

void diagnose_grid_edge(const FitTest& test, Result& result) {
  if (const double level = compute_edge_level(test.change, result.grid); level > kMinEdgeLevel) {
    add_diagnosis(result, "grid_edge",
                  join("the image reaches the edge of the grid at ", format_percent(level),
                       " of its peak, and does not fit down to the noise: the object may extend "
                       "beyond the grid. Enlarge the grid"));
  }
}

void diagnose_drift(const FrequencyData& frequency, const Eigen::MatrixXcf& residual,
                    Result& result) {
  const double fraction = compute_drift_fraction(
      frequency, residual, compute_incident_field(frequency) + frequency.data);
  if (fraction > kMinDriftFraction) {
    add_diagnosis(result, "drift",
                  join("a drift of the antenna gains between the two scans explains ",
                       format_percent(fraction),
                       " of the residual, and may have left artifacts: calibrate with "
                       "calibration=\"auto\" and a drift tolerance above 0"));
  }
}

void diagnose_implausible_values(const FitTest& test, Result& result) {
  const FrequencyData& lowest = test.frequencies.front();
  const double peak = std::ranges::max(result.maps.permittivity.values);
  const double background = lowest.get_setup().background_permittivity(lowest.index).real();
  if (test.scan.data->reference || peak < std::max(kMaxPlausiblePermittivity, 2 * background))
    return;
  add_diagnosis(result, "local_minimum",
                join("the image fits the data only with a permittivity of ", peak,
                     ", so it is probably a local minimum, unless the object is metal or a "
                     "ceramic. Add lower frequencies, or give a start"));
}

double choose_model_error(const FitTest& test, bool is_strong, std::optional<double> noise) {
  if (test.scan.data->reference) return kDifferenceError;
  const ModelError limits = is_strong ? kStrongScattererError : kWeakScattererError;
  const CalibrationRecord* record = test.scan.calibration;
  if (test.is_approximation || (record && record->model != Calibration::antennas))
    return limits.unverified;
  const double evidence =
      record ? kModelErrorPerIncidentResidual * record->incident_residual.value_or(1)
             : (is_strong && noise ? 0 : kMaxModelErrorPerNoise * noise.value_or(1));
  return std::clamp(evidence, limits.verified, limits.unverified);
}

}  // namespace

double compute_median_residual(const std::vector<FrequencyData>& frequencies,
                               const Result& result) {
  return frequencies.empty()
             ? 0
             : compute_relative_residual(find_median_frequency(frequencies, result), result);
}

void evaluate_goodness_of_fit(const FitTest& test, Result& result) {
  result.converged = true;
  if (const CalibrationRecord* record = test.scan.calibration) {
    for (const std::string& warning : record->warnings)
      add_diagnosis(result,
                    warning == kTimeConventionWarning ? "time_convention" : "unmodelled_wall",
                    warning);
  }
  if (test.frequencies.empty()) {
    // The data hold no change, so any that the maps predict is unexplained.
    result.converged =
        compute_peak(test.change) < 1e-5f || result.misfit <= kWeakScattererError.verified;
    if (!result.converged)
      add_diagnosis(result, "poor_fit",
                    "the maps scatter a field, but the data hold none that rises above the noise");
    return;
  }
  const FrequencyData& lowest = test.frequencies.front();
  const FrequencyData& median = find_median_frequency(test.frequencies, result);
  const Eigen::MatrixXcf weighted_residual = compute_residual(median, result);
  const double scale = std::sqrt(median.compute_energy()),
               residual = weighted_residual.norm() / scale;
  result.noise_level = estimate_noise(median, find_prediction_model(median, result));
  // The difference from a reference object may be nothing but the noise of its far larger field.
  const double max_noise =
      kMaxCredibleNoise * std::max(1.0, median.apply_weights(median.data).norm() / scale);
  const double white_fraction = estimate_white_noise_fraction(weighted_residual);
  const double margin = white_fraction > kMinWhiteFraction ? kNoiseMargin : 1;
  const double noise = std::min(
      {residual * std::sqrt(white_fraction), margin * result.noise_level.value_or(1), max_noise});
  const bool is_strong = compute_phase_delay(compute_contrast(result.maps, result.grid,
                                                              lowest.get_setup(), lowest.index),
                                             result.grid, lowest.wavelength) > kPi;
  const double model_error = choose_model_error(test, is_strong, result.noise_level);
  const double threshold = std::hypot(model_error, kNoiseMargin * noise);
  if (residual > threshold) {
    result.converged = false;
    diagnose_failure(
        test,
        join("the image leaves ", format_percent(residual),
             " of the data unexplained, above the threshold of ", format_percent(threshold),
             " (model error ", format_percent(model_error), ", noise ", format_percent(noise), ")"),
        is_strong, result);
  }
  if (test.is_approximation) return;
  if (result.converged && is_strong) diagnose_implausible_values(test, result);
  const bool exceeds_noise = residual > std::hypot(kMinPatternResidual, kNoiseMargin * noise);
  if (exceeds_noise) diagnose_grid_edge(test, result);
  // The drift of a receiver also raises the estimate of the noise.
  const CalibrationRecord* record = test.scan.calibration;
  if (record ? record->drift_tolerance == 0 && residual > kMinPatternResidual : exceeds_noise)
    diagnose_drift(median, weighted_residual, result);
  diagnose_sampling(test.frequencies, test.change, result.grid, result);
}

void evaluate_averaged_maps(const std::vector<FrequencyData>& frequencies, double fine_residual,
                            Result& result) {
  const double residual = compute_median_residual(frequencies, result);
  const double threshold = std::hypot(kWeakScattererError.unverified, fine_residual);
  if (!result.converged || residual <= threshold) return;
  result.converged = false;
  add_diagnosis(result, "coarse_grid",
                join("the grid is too coarse for this object: its pixels leave ",
                     format_percent(residual), " of the data unexplained, and finer ones ",
                     format_percent(fine_residual), ". Use more pixels or a smaller region"));
}

}  // namespace sparsetomo
