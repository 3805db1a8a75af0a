// How a Gauss-Newton iteration finds its step.
#pragma once

#include "optimization/box_constraints.hpp"
#include "optimization/conjugate_gradients.hpp"

namespace sparsetomo {

class StepStrategy {
 public:
  virtual ~StepStrategy() = default;

  /// A step from `x`, where `objective` was evaluated last. It may update the majorizers.
  virtual Vector compute_step(ObjectiveTerm& objective, const BoxConstraints& constraints,
                              const Vector& x) = 0;
  /// A more cautious step, after `step` failed to lower the cost.
  virtual Vector reduce_step(const Vector& step) { return step / 2; }
  /// Whether `compute_step` changes the objective.
  virtual bool updates_majorizers() const { return false; }
};

/// Truncated conjugate gradients on the variables that no bound holds.
class ConjugateGradientStep final : public StepStrategy {
 public:
  struct Options {
    ConjugateGradientOptions linear_solver{};
    /// Of the Jacobi preconditioner.
    float preconditioner_exponent = 1;
    /// If positive, the linearized problem is solved in this many rounds of IRLS.
    int reweighting_count = 0;
  };

  explicit ConjugateGradientStep(const Options& initial_options) : options(initial_options) {}

  Vector compute_step(ObjectiveTerm& objective, const BoxConstraints& constraints,
                      const Vector& x) override;
  bool updates_majorizers() const override { return options.reweighting_count > 0; }

  Options options;
};

/// A dense, damped solve, for a few variables.
class LevenbergMarquardtStep final : public StepStrategy {
 public:
  Vector compute_step(ObjectiveTerm& objective, const BoxConstraints& constraints,
                      const Vector& x) override;
  Vector reduce_step(const Vector& step) override;

 private:
  Vector solve_damped_system() const;

  Eigen::MatrixXf hessian_;
  Vector gradient_;
  float damping_ = 5e-4f;
};

/// The Hessian of `term` as a matrix, from its products with the unit vectors that `mask` selects.
/// The other rows and columns are 0.
Eigen::MatrixXf assemble_hessian(const ObjectiveTerm& term, const Vector& mask);

}  // namespace sparsetomo
