#include "inverse/strategy/dispersion_selection.hpp"

#include <algorithm>

#include "inverse/objective/dispersion_nuisance.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/strategy/continuation.hpp"
#include "inverse/strategy/dispersion_update.hpp"
#include "inverse/strategy/initial_guess_search.hpp"
#include "inverse/strategy/irls_continuation.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/gauss_newton.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

bool has_dispersive_background(const Problem& problem) {
  return std::ranges::any_of(problem.frequencies, [&](const FrequencyData& frequency) {
    const Setup& setup = frequency.get_setup();
    // Self-calibration leaves small differences between the frequencies of a constant medium.
    return std::abs(problem.material.compute_dispersion_profiles(setup, frequency.index)[0]) >
           tuning.min_background_dispersion *
               std::abs(setup.background_permittivity(frequency.index));
  });
}

/// Adds frequencies to `state`, and alternates steps in the dispersion and in the image.
void fit_added_frequencies(const Problem& problem, Index frequency_count, InversionState& state) {
  FullWaveDataTerm& term = state.data_term;
  const Material material = estimate_dispersive_material(term).value_or(problem.material);
  term.set_frequency_count(frequency_count);
  term.evaluate(state.x);
  set_dispersive_material(term, material, state.x);
  const auto update_material = [&](int) {
    update_inverse_variances(problem, tuning.initial_noise_floor, state);
    term.evaluate(state.x);
    update_dispersion(problem, 0, 0, state);
  };
  update_material(0);
  ConjugateGradientStep strategy({.linear_solver = {5}, .preconditioner_exponent = 0.5f});
  minimize_gauss_newton(term, make_image_bounds(problem, term.get_grid(), state.lossy), strategy,
                        {.max_iterations = 2, .prepare_iteration = update_material}, state.x);
}

}  // namespace

OptionInfo make_dispersive_option() {
  return {"dispersive",
          OptionType::flag,
          {},
          "Whether to estimate how the object varies with frequency."};
}

Problem initialize_dispersion(const Problem& problem) {
  require(!problem.has_reference() || !problem.settings.get_or("dispersive", false),
          "dispersive must not be true for a measurement with a reference object");
  const bool is_assumed = allows_dispersion(problem) &&
                          problem.settings.get_or("dispersive", has_dispersive_background(problem));
  return is_assumed && !problem.material.has_own_dispersion() ? estimate_dispersion(problem)
                                                              : problem;
}

bool has_detected_dispersion(const Problem& problem, const InversionState& state) {
  return !problem.material.has_own_dispersion() && estimate_dispersive_material(state.data_term);
}

Problem estimate_dispersion(const Problem& problem) {
  // The lowest frequency defines the image, whatever the dispersion is.
  const Index lowest_count = count_lowest_frequencies(problem);
  Problem lowest = problem;
  lowest.frequencies.resize(lowest_count);
  const Grid grid = build_grid_hierarchy(problem).front();
  const InversionState guess = InitialGuessSearch(lowest, grid).search_candidates();

  InversionState state{guess.x, FullWaveDataTerm(problem, grid, lowest_count), guess.lossy};
  state.data_term.pixels_per_wavelength = tuning.search_pixels_per_wavelength;
  state.data_term.field_tolerance = tuning.search_field_tolerance;
  run_frequency_continuation(problem, lowest_count, [&](Index count, bool) {
    if (count > lowest_count) fit_added_frequencies(problem, count, state);
  });

  Problem dispersive = problem;
  dispersive.material = *estimate_dispersive_material(state.data_term);
  for (FrequencyData& frequency : dispersive.frequencies) {
    frequency.contrast_map =
        dispersive.material.make_contrast_map(frequency.get_setup(), frequency.index);
  }
  return dispersive;
}

void record_dispersion(const Problem& problem, const InversionState& state, Estimate& estimate) {
  estimate.material = estimate_dispersive_material(state.data_term).value_or(problem.material);
  estimate.choices["dispersive"] = estimate.material->has_own_dispersion();
}

}  // namespace sparsetomo
