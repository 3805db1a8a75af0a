#include "inverse/strategy/user_priors.hpp"

#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/strategy/continuation.hpp"
#include "inverse/strategy/dispersion_selection.hpp"
#include "inverse/strategy/dispersion_update.hpp"
#include "inverse/strategy/initial_guess_search.hpp"
#include "inverse/strategy/irls_continuation.hpp"
#include "inverse/strategy/tuning.hpp"

namespace sparsetomo {

void prepare_data_term(const Problem& problem, int iteration, int iteration_count,
                       InversionState& state) {
  FullWaveDataTerm& term = state.data_term;
  term.pixels_per_wavelength = 8;
  term.field_tolerance = tuning.field_tolerance * std::sqrt(state.get_residual());
  if (iteration == 0) term.invalidate();
  term.evaluate(state.x);
  update_inverse_variances(
      problem,
      interpolate_geometrically(tuning.initial_noise_floor, tuning.final_noise_floor, iteration,
                                iteration_count),
      state);
  term.evaluate(state.x);
  update_dispersion(problem, iteration, iteration_count, state);
}

std::optional<Estimate> solve_with_user_prior(const Problem& problem,
                                              const PatchDictionary& dictionary) {
  const auto* regions = problem.settings.find<Regions>("regions");
  const auto* denoiser = problem.settings.find<Denoiser>("denoiser");
  if (!regions && !denoiser) return {};
  const Grid coarse = build_grid_hierarchy(problem).front();
  const InitialGuessSearch search(problem, coarse);
  std::optional<InversionState> guess = search.find_warm_start();
  if (!guess) guess = search.search_candidates();
  const Image change = Resampler::make_linear(coarse, problem.grid)
                           .apply(guess->get_image() - problem.get_reference(coarse));
  guess->data_term.set_grid(problem.grid);

  return select_loss_model(problem, [&](bool lossy) {
    InversionState state = *guess;
    state.lossy = lossy;
    FullWaveDataTerm& term = state.data_term;
    const BoxConstraints& bounds =
        term.physical_bounds.emplace(make_image_bounds(problem, problem.grid, lossy));
    state.x = view_real(project_image(bounds, problem.reference + change));
    if (denoiser) {
      run_plug_and_play(problem, *denoiser, state);
    } else if (problem.settings.get<bool>("hard_regions")) {
      state.x = fit_regions(problem, *regions, state);
    } else {
      // The IRLS continuation adds the labels' regularizer to the default prior. Starting from the
      // hard fit instead would keep a displaced outline.
      const float weight = tuning.prior_weight * problem.settings.get<double>("weight") *
                           problem.grid.pixel / coarse.pixel;
      run_irls_continuation(problem, dictionary,
                            {int(tuning.irls_iterations), tuning.initial_epsilon, true, weight},
                            state);
    }

    const double noise = problem.settings.get_or("noise", state.get_residual());
    Estimate estimate{project_image(bounds, state.get_image()),
                      state.history,
                      {{"noise", noise}, {"shapes", false}}};
    record_dispersion(problem, state, estimate);
    return LossTrial{estimate, compute_loss_evidence(term, term.get_chi_squared() / 2,
                                                     estimate.image - problem.reference)};
  });
}

}  // namespace sparsetomo
