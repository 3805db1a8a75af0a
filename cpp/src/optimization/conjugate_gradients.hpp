#pragma once

#include "optimization/objective_term.hpp"

namespace sparsetomo {

struct ConjugateGradientOptions {
  int max_iterations = 30;
  /// The reduction of the preconditioned residual norm at which to stop.
  float tolerance = 1e-4f;
};

/// Solves H x = `right_hand_side` from x = 0, with H the Hessian of `term`. `preconditioner`
/// multiplies the residual entrywise; where it is 0, x stays 0.
Vector solve_conjugate_gradients(const ObjectiveTerm& term, Vector right_hand_side,
                                 const Vector& preconditioner,
                                 const ConjugateGradientOptions& options);

/// The Jacobi preconditioner of `term` to the power `exponent`, and 0 where `mask` is 0.
Vector make_jacobi_preconditioner(const ObjectiveTerm& term, const Vector& mask,
                                  float exponent = 1);

}  // namespace sparsetomo
