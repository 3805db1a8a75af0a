// From an instrument's raw readings to the fields of unit sources.
#pragma once

#include "sparsetomo/scan.hpp"

namespace sparsetomo {

/// The time factor of the readings. It cannot be told from them, so it has no default.
enum class TimeConvention {
  minus_iwt,  ///< exp(-iwt), as in this library and most physics texts.
  plus_jwt,   ///< exp(+jwt), as network analysers and most engineering simulators have it.
};

enum class Weighting {
  balanced,  ///< Lower weights for strongly coupled pairs and pairs whose factor is unusual.
  incident,  ///< 1 / |incident field|, so that equal relative changes count equally.
  uniform,
  /// 1 / the estimated error of each reading where antenna gains are fitted, and else `balanced`.
  automatic,
};

/// Standard deviations of the errors in the nominal setup. Self-calibration keeps a quantity at its
/// nominal value if its tolerance is 0, or if the incident scan shows no error in it.
struct Tolerances {
  /// Of each antenna coordinate and of the wall radius, in metres. By default 1/40 wavelength.
  std::optional<double> position{};
  /// Relative, of the medium. Air is taken as exact.
  double permittivity = 0.05;
  double conductivity = 0.3;
  /// Of each antenna's relative change in gain between the two scans.
  double drift = 0.01;
};

struct CalibrateOptions {
  Calibration calibration = Calibration::automatic;
  Weighting weighting = Weighting::automatic;
  /// For `automatic`, `antennas` and `multipath`. The other models refine nothing.
  Tolerances tolerances{};
  /// Multiplies the weighting, shaped like the readings; 0 leaves a pair out. Empty means 1.
  std::vector<Matrix<double>> weights{};
  /// Becomes the measurement's grid. A reference needs it.
  std::optional<Grid> grid{};
  /// The known object that stood in the scanner during the incident scan.
  std::optional<Maps> reference{};
};

/// Calibrates the readings with the object (`total`) against those without it (`incident`):
///
///     scattered = factor (total - incident) + the reference's scattered field,
///
/// where the factors take `incident` to its model. Reflections get weight 0, and so do unmeasured
/// pairs: those that read zero, or 140 dB below the strongest pair. Only they may hold NaN.
/// The result's `calibration` records the model, the gains and the refined setup.
SPARSETOMO_API Measurement calibrate(const Setup& setup, const FieldData& total,
                                     const FieldData& incident, TimeConvention time_convention,
                                     const CalibrateOptions& options = {}, const Hooks& hooks = {});

/// The measurement that methods see: the refined setup of `record`, its drift and gain correction
/// divided out, and weight 0 for its rejected readings. The result has no record.
SPARSETOMO_API Measurement apply_calibration(const Measurement& data,
                                             const CalibrationRecord& record);

/// Throws std::invalid_argument if the arrays of `record` do not match the `nominal` setup.
SPARSETOMO_API void check(const CalibrationRecord& record, const Setup& nominal);

}  // namespace sparsetomo
