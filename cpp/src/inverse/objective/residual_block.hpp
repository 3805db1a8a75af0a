#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

/// The state of one frequency in a data term.
struct ResidualBlock {
  /// A copy, so its weights and contrast map may change; call `invalidate` on the term then.
  FrequencyData frequency;
  Discretization discretization;
  Linearization linearization;
  /// The data, corrected for this model's error in the reference's field.
  Eigen::MatrixXcf target;
  float inverse_variance = 1;
  /// F at the nearest image within the bounds.
  Eigen::MatrixXcf predicted{};
  /// Weighted, but without `inverse_variance`, and less what the nuisance parameters explain.
  Eigen::MatrixXcf residual{};
  /// If not empty, it multiplies each change of the model's contrast.
  Eigen::VectorXcf field_gain{};
  /// The image of `predicted`.
  Image image{};

  /// The change in the unweighted data that a change of the image causes, and its adjoint.
  Eigen::MatrixXcf apply_jacobian(const Image& change) const;
  Image apply_jacobian_adjoint(const Eigen::MatrixXcf& data) const;
};

}  // namespace sparsetomo
