#include "regularization/shared_edge_regularizer.hpp"

#include "geometry/finite_differences.hpp"
#include "geometry/morphology.hpp"

namespace sparsetomo {

// With S the local covariance of the differences, S's adjugate less the minor eigenvalue times I
// is the projection on the minor axis, times the gap between the eigenvalues.
void SharedEdgeRegularizer::update_majorizer(const Vector& x) {
  real_real_.resize(0);
  if (!state_.is_complex) return;
  const Image change = view_complex(x - get_center()) / state_.peak;
  Eigen::ArrayXf rr = Eigen::ArrayXf::Zero(change.size()), ri = rr, ii = rr;
  for (const GridAxis axis : get_axes(grid_)) {
    const Eigen::ArrayXcf difference = compute_difference(change, axis);
    rr += difference.real().square();
    ri += difference.real() * difference.imag();
    ii += difference.imag().square();
  }
  const auto smooth = [&](const Eigen::ArrayXf& values) {
    return apply_box_filter(values, grid_, 2);
  };
  rr = smooth(rr), ri = smooth(ri), ii = smooth(ii);
  const float floor = state_.smoothing_epsilon * state_.smoothing_epsilon;
  const Eigen::ArrayXf gap = ((rr - ii).square() + 4 * ri.square()).sqrt();
  const Eigen::ArrayXf minor = ((rr + ii - gap) / 2).max(0.f);
  const Eigen::ArrayXf major = minor + gap + floor;
  const Eigen::ArrayXf weight =
      weight_ * state_.get_scale() / ((minor + floor + min_eigenvalue_ratio_ * major) * major);
  real_real_ = smooth(weight * (ii - minor));
  real_imag_ = smooth(-weight * ri);
  imag_imag_ = smooth(weight * (rr - minor));
}

void SharedEdgeRegularizer::add_hessian_product(const Vector& direction, Vector& product) const {
  if (real_real_.size() == 0) return;
  const auto x = view_complex(direction);
  Image flux(x.size());
  for (const GridAxis axis : get_axes(grid_)) {
    visit_interior_runs(x.size(), axis, [&](Index first, Index count) {
      for (Index pixel = first; pixel < first + count; ++pixel) {
        const Complex32 d = x[pixel + axis.stride] - x[pixel];
        flux[pixel] = {real_real_[pixel] * d.real() + real_imag_[pixel] * d.imag(),
                       real_imag_[pixel] * d.real() + imag_imag_[pixel] * d.imag()};
      }
      view_complex(product).segment(first, count) -= flux.segment(first, count);
      view_complex(product).segment(first + axis.stride, count) += flux.segment(first, count);
    });
  }
}

void SharedEdgeRegularizer::add_hessian_diagonal(Vector& diagonal) const {
  if (real_real_.size() == 0) return;
  view_complex(diagonal).real().array() += 2 * grid_.get_rank() * real_real_;
  view_complex(diagonal).imag().array() += 2 * grid_.get_rank() * imag_imag_;
}

}  // namespace sparsetomo
