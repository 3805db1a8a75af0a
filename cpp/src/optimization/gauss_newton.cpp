#include "optimization/gauss_newton.hpp"

#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

IterationSummary search_line(ObjectiveTerm& objective, const BoxConstraints& constraints,
                             StepStrategy& strategy, int max_reductions, Vector step,
                             IterationSummary summary, Vector& x) {
  for (int reduction_count = 0; reduction_count <= max_reductions; ++reduction_count) {
    if (reduction_count > 0) step = strategy.reduce_step(step);
    if (step.isZero(0) || !step.allFinite()) continue;
    Vector trial = constraints.project(x + step);
    const double cost = objective.evaluate(trial);
    if (!(cost < summary.previous_cost)) continue;
    summary.cost = cost;
    summary.step_norm = (trial - x).norm();
    x = std::move(trial);
    return summary;
  }
  objective.evaluate(x);
  return summary;
}

}  // namespace

GaussNewtonSummary minimize_gauss_newton(ObjectiveTerm& objective,
                                         const BoxConstraints& constraints, StepStrategy& strategy,
                                         const GaussNewtonOptions& options, Vector& x) {
  GaussNewtonSummary summary{0, 0, TerminationReason::max_iterations};
  if (options.max_iterations == 0) summary.cost = objective.evaluate(x);
  while (summary.iteration_count < options.max_iterations &&
         summary.termination_reason == TerminationReason::max_iterations) {
    throw_if_cancelled();
    const int iteration = summary.iteration_count++;
    if (options.prepare_iteration) options.prepare_iteration(iteration);
    objective.update_majorizer(x);
    double cost = objective.evaluate(x);
    Vector step = strategy.compute_step(objective, constraints, x);
    if (strategy.updates_majorizers()) cost = objective.evaluate(x);
    const IterationSummary result =
        search_line(objective, constraints, strategy, options.max_step_reductions, std::move(step),
                    {iteration, cost, cost, 0}, x);
    summary.cost = result.cost;
    const bool is_converged = options.is_converged && options.is_converged(result);
    if (result.step_norm == 0 && options.stops_on_line_search_failure) {
      summary.termination_reason = TerminationReason::line_search_failure;
    } else if (is_converged || cost - result.cost < options.cost_tolerance) {
      summary.termination_reason = TerminationReason::converged;
    }
    if (options.progress_stage.empty()) continue;
    const bool is_last = summary.termination_reason != TerminationReason::max_iterations;
    report_progress(options.progress_stage, summary.iteration_count,
                    is_last ? summary.iteration_count : options.max_iterations);
  }
  return summary;
}

}  // namespace sparsetomo
