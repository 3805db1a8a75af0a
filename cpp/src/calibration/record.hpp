// Conversions between a calibration record and vectors of antenna factors, which hold the
// receivers and then the transmitters.
#pragma once

#include "calibration/readings.hpp"

namespace sparsetomo {

void store_antenna_factors(const Eigen::ArrayXcd& values, const Setup& setup, Index frequency,
                           AntennaFactors& factors);

/// All 1 if `factors` is empty.
Eigen::ArrayXcd load_antenna_factors(const AntennaFactors& factors, const Setup& setup,
                                     Index frequency);

}  // namespace sparsetomo
