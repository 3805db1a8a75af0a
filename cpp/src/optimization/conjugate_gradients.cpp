#include "optimization/conjugate_gradients.hpp"

#include <utility>

#include "runtime/threads.hpp"

namespace sparsetomo {

Vector solve_conjugate_gradients(const ObjectiveTerm& term, Vector right_hand_side,
                                 const Vector& preconditioner,
                                 const ConjugateGradientOptions& options) {
  Vector& residual = right_hand_side;
  Vector x = Vector::Zero(residual.size());
  Vector direction = preconditioner.cwiseProduct(residual);
  float rho = residual.dot(direction);
  const float final_rho = options.tolerance * options.tolerance * rho;
  for (int iteration = 0; iteration < options.max_iterations && rho > final_rho; ++iteration) {
    throw_if_cancelled();
    const Vector product = term.apply_hessian(direction);
    const float curvature = direction.dot(product);
    if (!(curvature > 0)) break;
    const float alpha = rho / curvature;
    x += alpha * direction;
    residual -= alpha * product;
    const float previous_rho =
        std::exchange(rho, residual.dot(preconditioner.cwiseProduct(residual)));
    direction = preconditioner.cwiseProduct(residual) + rho / previous_rho * direction;
  }
  return x;
}

Vector make_jacobi_preconditioner(const ObjectiveTerm& term, const Vector& mask, float exponent) {
  Vector diagonal = Vector::Zero(mask.size());
  term.add_hessian_diagonal(diagonal);
  diagonal.array() += 1e-7f * diagonal.maxCoeff() + 1e-30f;
  if (exponent != 1) diagonal = (exponent * diagonal.array().log()).exp();
  return mask.cwiseQuotient(diagonal);
}

}  // namespace sparsetomo
