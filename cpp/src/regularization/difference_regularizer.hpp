#pragma once

#include "geometry/grid.hpp"
#include "optimization/quadratic_term.hpp"

namespace sparsetomo {

/// With d = x - center: (ridge |d|^2 + sum over neighbours p, q of weight |d_p - d_q|^2) / 2.
/// Tikhonov regularization, and the majorizers of total variation and its relatives.
class DifferenceRegularizer : public QuadraticTerm {
 public:
  /// With all weights 0.
  DifferenceRegularizer(const Grid& grid, Vector center);

  /// One weight everywhere.
  void set_uniform_weights(float ridge, float weight);
  /// weight = scale (|grad change|^2 + smoothing_epsilon^2)^(exponent / 2 - 1). Up to a constant,
  /// that majorizes scale / exponent sum |grad d|^exponent at d = `change`. Exponent 0 stands for
  /// the logarithm.
  void set_majorizing_weights(const Image& change, float exponent, float smoothing_epsilon,
                              float scale);

  void add_hessian_product(const Vector& direction, Vector& product) const override;
  void add_hessian_diagonal(Vector& diagonal) const override;

 private:
  /// Sets the weights towards each pixel's successor along one axis.
  void set_axis_weights(Index axis, const Eigen::ArrayXf& weights);

  std::vector<GridAxis> axes_;
  float ridge_ = 0;
  std::vector<Vector> weights_;  // by axis, for the real and the imaginary part of each pixel
};

}  // namespace sparsetomo
