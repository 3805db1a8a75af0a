// Gauss-Newton on one value per label and on sub-pixel shifts of the outlines.
#include "inverse/parameterization/regions.hpp"
#include "inverse/strategy/user_priors.hpp"
#include "optimization/gauss_newton.hpp"
#include "optimization/quadratic_term.hpp"

namespace sparsetomo {

Vector fit_regions(const Problem& problem, const Regions& regions, InversionState& state) {
  constexpr int kIterationCount = 8;
  const Index pixel_count = problem.grid.size();
  const LabelBasis basis(regions.labels, regions.grid, problem.grid);
  RegionParameterization parameterization(basis, problem.reference,
                                          *state.data_term.physical_bounds);
  Vector parameters = parameterization.fit_parameters(state.get_image());

  // The prior on the values only keeps those of tiny labels finite.
  const float peak = std::max(compute_peak(state.get_image() - problem.reference), 1e-6f);
  Vector deviations = Vector::Constant(parameters.size(), 2 * peak);
  deviations.head(pixel_count).setConstant(basis.get_outline_deviation());
  DiagonalQuadraticTerm prior(0 * parameters, deviations.cwiseAbs2().cwiseInverse());
  ParameterizedTerm data_term(state.data_term, parameterization);
  Objective objective{&data_term, &prior};

  GaussNewtonOptions options{.max_iterations = kIterationCount,
                             .stops_on_line_search_failure = false,
                             .progress_stage = "regions"};
  state.x = parameterization.to_image(parameters);
  options.prepare_iteration = [&](int iteration) {
    prepare_data_term(problem, iteration, kIterationCount, state);
  };
  options.is_converged = [&](const IterationSummary&) {
    state.x = data_term.get_image();
    state.record_residual();
    return false;
  };
  ConjugateGradientStep strategy({.linear_solver = {.tolerance = 0.01f}});
  minimize_gauss_newton(objective, parameterization.get_bounds(), strategy, options, parameters);
  parameters.head(pixel_count).setZero();
  return parameterization.to_image(parameters);
}

}  // namespace sparsetomo
