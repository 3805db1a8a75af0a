#pragma once

#include "optimization/box_constraints.hpp"
#include "optimization/quadratic_term.hpp"
#include "regularization/irls_state.hpp"

namespace sparsetomo {

/// Quadratic penalty on the bound violations of the last majorizer update. Projecting a long step
/// instead would increase the data residual.
class BoundPenalty final : public DiagonalQuadraticTerm {
 public:
  /// `bounds` and `state` must outlive it.
  BoundPenalty(const BoxConstraints& bounds, const IrlsState& state, float weight)
      : DiagonalQuadraticTerm(Vector::Zero(bounds.lower.size()), Vector::Zero(bounds.lower.size())),
        bounds_(bounds),
        state_(state),
        weight_(weight) {}

  void update_majorizer(const Vector& x) override {
    set_center(bounds_.project(x));
    weights_ = weight_ * state_.get_scale() * (x.array() != get_center().array()).cast<float>();
  }

 private:
  const BoxConstraints& bounds_;
  const IrlsState& state_;
  float weight_;
};

}  // namespace sparsetomo
