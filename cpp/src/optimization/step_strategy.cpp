#include "optimization/step_strategy.hpp"

#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

Vector ConjugateGradientStep::compute_step(ObjectiveTerm& objective,
                                           const BoxConstraints& constraints, const Vector& x) {
  Vector next = x;
  for (int round = 0; round < std::max(options.reweighting_count, 1); ++round) {
    if (round > 0) {
      objective.update_majorizer(next);
      objective.evaluate(x);
    }
    Vector gradient = objective.compute_gradient(x.size());
    if (round > 0) objective.add_hessian_product(next - x, gradient);
    const Vector preconditioner =
        make_jacobi_preconditioner(objective, constraints.compute_inactive_set(next, gradient),
                                   options.preconditioner_exponent);
    next =
        constraints.project(next + solve_conjugate_gradients(objective, -gradient, preconditioner,
                                                             options.linear_solver));
  }
  // The majorizer at the midpoint approximates the true cost at both ends of the step.
  if (updates_majorizers()) objective.update_majorizer((x + next) / 2);
  return next - x;
}

Eigen::MatrixXf assemble_hessian(const ObjectiveTerm& term, const Vector& mask) {
  Eigen::MatrixXf hessian = Eigen::MatrixXf::Zero(mask.size(), mask.size());
  for (Eigen::Index i = 0; i < mask.size(); ++i) {
    throw_if_cancelled();
    if (mask[i] != 0)
      hessian.col(i) = term.apply_hessian(Vector::Unit(mask.size(), i)).cwiseProduct(mask);
  }
  return hessian;
}

Vector LevenbergMarquardtStep::compute_step(ObjectiveTerm& objective,
                                            const BoxConstraints& constraints, const Vector& x) {
  constexpr float kDecrease = 0.2f, kMinDamping = 1e-5f;
  gradient_ = objective.compute_gradient(x.size());
  const Vector is_inactive = constraints.compute_inactive_set(x, gradient_);
  gradient_.array() *= is_inactive.array();
  hessian_ = assemble_hessian(objective, is_inactive);
  damping_ = std::max(kDecrease * damping_, kMinDamping);
  return solve_damped_system();
}

Vector LevenbergMarquardtStep::reduce_step(const Vector&) {
  constexpr float kIncrease = 8, kMinDampingAfterFailure = 1e-2f;
  damping_ = std::max(kIncrease * damping_, kMinDampingAfterFailure);
  return solve_damped_system();
}

Vector LevenbergMarquardtStep::solve_damped_system() const {
  Eigen::MatrixXf damped = hessian_;
  damped.diagonal().array() +=
      damping_ * (hessian_.diagonal().array() + 1e-5f * hessian_.diagonal().mean());
  const CholeskyFactor factor(std::move(damped));
  return factor.is_valid() ? Vector(factor.solve(-gradient_)) : Vector::Zero(gradient_.size());
}

}  // namespace sparsetomo
