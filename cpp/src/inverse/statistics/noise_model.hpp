// The errors in the data: white noise, estimated without an image, and model error, which is
// correlated between neighbouring antennas and so does not average out.
#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

/// The weighted data that no current on a model's grid can radiate.
struct NonradiatingPart {
  /// 0 for the transmitters that were not examined.
  Eigen::MatrixXcf values;
  /// The number of complex degrees of freedom in `values`.
  Index dimension = 0;
};

/// Examines transmitters until the dimension reaches `max_dimension`, or for a bounded time.
NonradiatingPart compute_nonradiating_part(const FrequencyData& frequency,
                                           const ScatteringModel& model,
                                           Index max_dimension = std::numeric_limits<Index>::max());

/// The noise as a fraction of the norm of the weighted data: the smaller of two estimates, from
/// readings that reciprocity makes equal, and from the part of the data that no current on the
/// model's grid can radiate. Nothing if neither has enough samples, as with a few close antennas
/// that only transmit or only receive.
std::optional<double> estimate_noise(const FrequencyData& frequency, const ScatteringModel& model);

/// The option `noise`, or else the estimate over all frequencies, if there is one.
std::optional<double> find_noise_level(const Problem& problem);

/// The fraction of a weighted residual's squared norm that neighbouring receivers do not share:
/// near 1 for noise, and small for a field that the image failed to explain.
double estimate_white_noise_fraction(const Eigen::MatrixXcf& residual);

/// The number of readings of a weighted residual that err together: 1 for white noise.
double estimate_variance_inflation(const Eigen::MatrixXcf& residual);

/// The variance that a regularizer has to outweigh in a weighted reading of the lowest
/// `frequency_count` frequencies: that of the noise, and of the rest of the residual as model
/// error.
double estimate_error_variance(const Problem& problem, Index frequency_count,
                               std::optional<double> noise, double squared_residual);

}  // namespace sparsetomo
