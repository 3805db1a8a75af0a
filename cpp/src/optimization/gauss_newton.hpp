// The one Gauss-Newton minimizer. It knows no physics.
#pragma once

#include <functional>
#include <string_view>

#include "optimization/step_strategy.hpp"

namespace sparsetomo {

struct IterationSummary {
  /// Counted from 0.
  int iteration;
  /// Before and after the step, under the same majorizers. Equal if no step lowered the cost.
  double previous_cost, cost;
  double step_norm;
};

struct GaussNewtonOptions {
  int max_iterations = 40;
  int max_step_reductions = 3;
  /// Stops once an iteration lowers the cost by less than this.
  double cost_tolerance = 0;
  /// False for a continuation, whose next iteration has another objective.
  bool stops_on_line_search_failure = true;
  /// The stage under which to report progress, if any.
  std::string_view progress_stage{};
  /// Called before each iteration and its majorizer update, to change the terms' weights.
  std::function<void(int iteration)> prepare_iteration{};
  /// Called after each iteration. Returning true stops the minimizer.
  std::function<bool(const IterationSummary&)> is_converged{};
};

enum class TerminationReason { converged, max_iterations, line_search_failure };

struct GaussNewtonSummary {
  double cost;
  int iteration_count;
  TerminationReason termination_reason;
};

/// Lowers `objective` from `x`, which must satisfy the constraints, by projected steps that are
/// reduced until the cost falls. On return, `objective` was evaluated last at `x`.
GaussNewtonSummary minimize_gauss_newton(ObjectiveTerm& objective,
                                         const BoxConstraints& constraints, StepStrategy& strategy,
                                         const GaussNewtonOptions& options, Vector& x);

}  // namespace sparsetomo
