#pragma once

#include "geometry/morphology.hpp"
#include "optimization/box_constraints.hpp"
#include "optimization/quadratic_term.hpp"
#include "regularization/irls_state.hpp"

namespace sparsetomo {

/// weight sum log(m^2 + epsilon^2) / 2, with m the local mean of |x - center| within the bounds. It
/// favours images in which many pixels are background.
class SupportRegularizer final : public DiagonalQuadraticTerm {
 public:
  /// `bounds` and `state` must outlive it.
  SupportRegularizer(const Grid& grid, Vector center, const BoxConstraints& bounds,
                     const IrlsState& state, float weight)
      : DiagonalQuadraticTerm(std::move(center), Vector::Zero(2 * grid.size())),
        grid_(grid),
        bounds_(bounds),
        state_(state),
        weight_(weight) {}

  void update_majorizer(const Vector& x) override {
    const Vector change = (bounds_.project(x) - get_center()) / state_.peak;
    const Eigen::ArrayXf mean =
        apply_box_filter(view_complex(change).array().abs2().sqrt(), grid_, 1);
    const float epsilon = state_.smoothing_epsilon;
    view_complex(weights_) = weight_ * state_.get_scale() * Complex32(1, 1) *
                             (mean.square() + epsilon * epsilon).inverse().matrix();
  }

 private:
  Grid grid_;
  const BoxConstraints& bounds_;
  const IrlsState& state_;
  float weight_;
};

}  // namespace sparsetomo
