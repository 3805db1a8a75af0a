#pragma once

#include "physics/scattering_model.hpp"

namespace sparsetomo {

/// An indicator on the grid of `model` that is high inside a scatterer of any contrast and falls to
/// 0 outside. `data` is a (receiver, transmitter) matrix without missing readings. Singular values
/// below `regularization` times the largest count as noise.
Eigen::ArrayXf compute_sampling_indicator(const ScatteringModel& model,
                                          const Eigen::MatrixXcf& data, float regularization);

}  // namespace sparsetomo
