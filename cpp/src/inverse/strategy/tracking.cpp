#include "inverse/strategy/tracking.hpp"

#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/conjugate_gradients.hpp"

namespace sparsetomo {
namespace {

/// The most chi squared that a change of one pixel would gain.
float compute_point_evidence(const InversionState& state) {
  const Vector gradient = state.data_term.compute_gradient(state.x.size());
  const Vector is_inactive =
      state.data_term.physical_bounds->compute_inactive_set(state.x, gradient);
  return gradient.cwiseAbs2()
      .cwiseProduct(make_jacobi_preconditioner(state.data_term, is_inactive))
      .maxCoeff();
}

}  // namespace

std::optional<InversionState> track_small_change(const Problem& problem,
                                                 const PatchDictionary& dictionary,
                                                 const Grid& grid, float weight) {
  if (!problem.start) return {};
  const bool lossy = is_initially_lossy(problem);
  InversionState state{
      make_image_bounds(problem, grid, lossy).project(view_real(problem.get_initial_image(grid))),
      FullWaveDataTerm(problem, grid, problem.get_frequency_count()), lossy};
  state.data_term.pixels_per_wavelength = tuning.field_pixels_per_wavelength;
  state.data_term.field_tolerance = tuning.search_field_tolerance;
  state.record_residual();
  if (state.get_residual() > tuning.max_warm_start_residual) return {};
  run_irls_continuation(problem, dictionary,
                        {int(tuning.tracking_iterations), tuning.tracking_epsilon, false, weight},
                        state);
  if (compute_point_evidence(state) > tuning.min_feature_chi_squared) return {};
  return state;
}

}  // namespace sparsetomo
