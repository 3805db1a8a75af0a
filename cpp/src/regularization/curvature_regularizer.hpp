#pragma once

#include "geometry/resampler.hpp"
#include "optimization/quadratic_term.hpp"
#include "regularization/irls_state.hpp"

namespace sparsetomo {

/// weight sum log(v + floor) / 2, with v the local mean of the squared Laplacian of x - center. It
/// is a Gaussian scale mixture for smooth and textured regions, whose variance follows the image.
class CurvatureRegularizer final : public QuadraticTerm {
 public:
  /// `state` must outlive it. The local mean has the standard deviation `window`, in pixels.
  CurvatureRegularizer(const Grid& grid, Vector center, const IrlsState& state, float weight,
                       float window);

  void update_majorizer(const Vector& x) override;
  void add_hessian_product(const Vector& direction, Vector& product) const override;
  void add_hessian_diagonal(Vector& diagonal) const override;
  /// R values, with R R^T the Hessian.
  Vector apply_hessian_root(const Vector& values) const;

 private:
  std::vector<GridAxis> axes_;  // of the interleaved real and imaginary parts
  const IrlsState& state_;
  float weight_, window_;
  Resampler window_filter_;
  Vector weights_;
};

}  // namespace sparsetomo
