// The calibration models and weightings that are formulas of the readings, with nothing to fit.
#pragma once

#include "calibration/readings.hpp"

namespace sparsetomo {

/// The factor of each pair under `pairs`, `views`, `gain` or `none`; 0 if it was not measured.
Eigen::ArrayXXcd compute_fixed_factors(const RawReadings& readings, Calibration model,
                                       const Eigen::ArrayXXd& path_lengths);

/// The weight of each pair under `balanced`, `incident` or `uniform`, times the user's.
Eigen::ArrayXXd compute_fixed_weights(const RawReadings& readings, const Eigen::ArrayXXcd& factors,
                                      Weighting weighting);

}  // namespace sparsetomo
