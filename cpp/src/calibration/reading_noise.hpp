// What the readings say about their own errors, without an image.
#pragma once

#include "calibration/antenna_layout.hpp"
#include "calibration/readings.hpp"

namespace sparsetomo {

/// Whether both scans are indistinguishable from noise: their phases correlate neither with each
/// other, nor across reciprocal pairs, nor with the modelled field.
bool is_noise_only(const RawReadings& readings, const std::vector<Transceiver>& transceivers);

struct NoiseEstimate {
  /// Of each entry of factors x (total - incident). Empty if it cannot be estimated.
  Eigen::ArrayXXd variance{};
  BoolArray outliers{};
};

/// From the differences between reciprocal pairs, after removing what unequal drift of an antenna's
/// receiver and transmitter explains.
NoiseEstimate estimate_noise_from_reciprocity(const RawReadings& readings,
                                              const Eigen::ArrayXXcd& factors,
                                              const std::vector<Transceiver>& transceivers);

/// The variance from the `residual` of the incident scan, which bounds its noise from above.
Eigen::ArrayXXd estimate_noise_from_residual(const RawReadings& readings,
                                             const Eigen::ArrayXXcd& factors,
                                             const Eigen::ArrayXXcd& residual);

}  // namespace sparsetomo
