// Robust fits of incident = receiver gain x transmitter gain x modelled field, at one frequency.
#pragma once

#include "calibration/readings.hpp"

namespace sparsetomo {

struct GainFit {
  /// The receivers, then the transmitters.
  Eigen::ArrayXcd gains{};
  /// incident / (receiver gain x transmitter gain) - model.
  Eigen::ArrayXXcd residual{};
  /// The estimated inverse variance of each residual: small for outliers, 0 if not measured.
  Eigen::ArrayXXd precision{};
  /// The median of |residual| / |model|, corrected for the number of gains.
  double relative_residual = 0;
};

/// Starts from `initial_gains` unless it is empty.
GainFit fit_antenna_gains(const Eigen::ArrayXXcd& incident, const Eigen::ArrayXXcd& model,
                          const BoolArray& mask, const Eigen::ArrayXcd& initial_gains = {});

/// Pairs grouped by path length, from the longest (group 0) down.
struct PathGroups {
  /// -1 for a pair that was not measured.
  Eigen::ArrayXXi labels;
  int count;
};

PathGroups group_by_path_length(const Eigen::ArrayXXd& path_lengths, const BoolArray& mask);

/// The same fit with one more unknown factor per group of pairs, which absorbs a wall, antenna
/// patterns and mutual coupling in a ring. The factor of the longest paths is 1.
GainFit fit_gains_with_multipath(const RawReadings& readings, const PathGroups& groups);

}  // namespace sparsetomo
