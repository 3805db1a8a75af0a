// The choice of a calibration model from the incident scan.
#pragma once

#include "calibration/readings.hpp"

namespace sparsetomo {

/// Every other warning of a record is about an unmodelled wall.
inline constexpr std::string_view kTimeConventionWarning =
    "the complex conjugate of the incident scan fits the modelled field better: the readings seem "
    "to use the other time convention. Check time_convention";

/// Sets the `model`, `setup`, `incident_residual` and `warnings` of a record, for `automatic`,
/// `antennas` or `multipath`. It examines a few frequencies, so its cost is independent of a sweep.
CalibrationRecord select_calibration_model(const Setup& setup,
                                           const std::vector<RawReadings>& readings,
                                           const CalibrateOptions& options);

/// The warnings for an incident scan that a factor per pair cannot calibrate.
std::vector<std::string> diagnose_pair_calibration(const Setup& setup,
                                                   const std::vector<RawReadings>& readings);

}  // namespace sparsetomo
