#include "regularization/curvature_regularizer.hpp"

#include "geometry/finite_differences.hpp"

namespace sparsetomo {

CurvatureRegularizer::CurvatureRegularizer(const Grid& grid, Vector center, const IrlsState& state,
                                           float weight, float window)
    : QuadraticTerm(std::move(center)),
      axes_(get_axes(grid)),
      state_(state),
      weight_(weight),
      window_(window),
      window_filter_(Resampler::make_gaussian(grid, window)) {
  for (GridAxis& axis : axes_) axis.stride *= 2;
}

void CurvatureRegularizer::update_majorizer(const Vector& x) {
  const Vector laplacian = apply_laplacian<Vector>((x - get_center()) / state_.peak, axes_);
  const Eigen::ArrayXf variance =
      window_filter_.apply(view_complex(laplacian).cwiseAbs2().cast<Complex32>()).real();
  // The curvature of a variation of epsilon over the window.
  const float floor = state_.smoothing_epsilon / (window_ * window_);
  weights_ = view_real(
      Image(weight_ * state_.get_scale() * Complex32(1, 1) * (variance + floor * floor).inverse()));
}

void CurvatureRegularizer::add_hessian_product(const Vector& direction, Vector& product) const {
  product +=
      apply_laplacian<Vector>(weights_.cwiseProduct(apply_laplacian(direction, axes_)), axes_);
}

Vector CurvatureRegularizer::apply_hessian_root(const Vector& values) const {
  return apply_laplacian<Vector>(weights_.cwiseSqrt().cwiseProduct(values), axes_);
}

void CurvatureRegularizer::add_hessian_diagonal(Vector& diagonal) const {
  const float neighbor_count = 2 * axes_.size();
  diagonal += neighbor_count * (neighbor_count + 1) * weights_;
}

}  // namespace sparsetomo
