#include "regularization/difference_regularizer.hpp"

#include "geometry/finite_differences.hpp"

namespace sparsetomo {

DifferenceRegularizer::DifferenceRegularizer(const Grid& grid, Vector center)
    : QuadraticTerm(std::move(center)),
      axes_(get_axes(grid)),
      weights_(axes_.size(), Vector::Zero(2 * grid.size())) {}

void DifferenceRegularizer::set_axis_weights(Index axis, const Eigen::ArrayXf& weights) {
  visit_interior_runs(weights.size(), axes_[axis], [&](Index first, Index count) {
    for (Index pixel = first; pixel < first + count; ++pixel)
      weights_[axis].segment<2>(2 * pixel).setConstant(weights[pixel]);
  });
}

void DifferenceRegularizer::set_uniform_weights(float ridge, float weight) {
  ridge_ = ridge;
  for (Index axis = 0; axis < std::ssize(axes_); ++axis)
    set_axis_weights(axis, Eigen::ArrayXf::Constant(get_center().size() / 2, weight));
}

// |grad d| at a pixel is taken from each combination of forward and backward differences. One
// combination alone would favour one diagonal.
void DifferenceRegularizer::set_majorizing_weights(const Image& change, float exponent,
                                                   float smoothing_epsilon, float scale) {
  const Index rank = std::ssize(axes_);
  std::vector<std::array<Eigen::ArrayXf, 2>> squares, sums;  // forward and backward
  for (const GridAxis axis : axes_) {
    const Eigen::ArrayXf forward = compute_difference(change, axis).cwiseAbs2();
    squares.push_back({forward, shift_pixels(forward, axis, -1)});
    sums.push_back({0 * forward, 0 * forward});
  }
  Eigen::ArrayXf weight;
  for (int combination = 0; combination < 1 << rank; ++combination) {
    weight.setConstant(change.size(), smoothing_epsilon * smoothing_epsilon + 1e-20f);
    for (Index axis = 0; axis < rank; ++axis) weight += squares[axis][combination >> axis & 1];
    weight = scale / (1 << rank) * ((exponent / 2 - 1) * weight.log()).exp();
    for (Index axis = 0; axis < rank; ++axis) sums[axis][combination >> axis & 1] += weight;
  }
  for (Index axis = 0; axis < rank; ++axis)
    set_axis_weights(axis, sums[axis][0] + shift_pixels(sums[axis][1], axes_[axis], 1));
}

void DifferenceRegularizer::add_hessian_product(const Vector& direction, Vector& product) const {
  product += ridge_ * direction;
  for (Index axis = 0; axis < std::ssize(axes_); ++axis) {
    const Index count = direction.size() - 2 * axes_[axis].stride;
    const auto flux =
        weights_[axis].head(count).cwiseProduct(direction.tail(count) - direction.head(count));
    product.head(count) -= flux;
    product.tail(count) += flux;
  }
}

void DifferenceRegularizer::add_hessian_diagonal(Vector& diagonal) const {
  diagonal.array() += ridge_;
  for (Index axis = 0; axis < std::ssize(axes_); ++axis) {
    const Index count = diagonal.size() - 2 * axes_[axis].stride;
    diagonal += weights_[axis];
    diagonal.tail(count) += weights_[axis].head(count);
  }
}

}  // namespace sparsetomo
