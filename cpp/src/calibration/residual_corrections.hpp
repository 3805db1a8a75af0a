// The corrections that need an image: each antenna's drift, the gains' common factor, and the
// outliers that reciprocity cannot expose.
#pragma once

#include "calibration/readings.hpp"

namespace sparsetomo {

/// The prior standard deviations of a faulty antenna's drift and of the common gain factor.
inline constexpr double kFaultyDriftDeviation = 0.3;
inline constexpr double kCommonGainDeviation = 0.4;

/// The record of `data` with the corrections that fit its readings best to `predicted`, the
/// scattered field of an image. A frequency whose prediction is empty keeps no correction.
CalibrationRecord estimate_corrections(const Measurement& data, const FieldData& predicted);

/// The record of `data` with the drift of only the faulty antennas of `estimate`. Only these stand
/// out before there is an image.
CalibrationRecord keep_faulty_antennas(const Measurement& data, const CalibrationRecord& estimate);

/// The median modulus of the difference between the drift of `record` and `other`.
double compute_drift_change(const CalibrationRecord& record, const AntennaFactors& other);

/// For the receivers and then the transmitters, whether the record lists each as faulty.
Eigen::Array<bool, Eigen::Dynamic, 1> make_fault_mask(const CalibrationRecord& record);

}  // namespace sparsetomo
