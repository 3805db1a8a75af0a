#include "inverse/strategy/dispersion_update.hpp"

#include "inverse/objective/dispersion_nuisance.hpp"
#include "inverse/strategy/continuation.hpp"
#include "inverse/strategy/tuning.hpp"

namespace sparsetomo {

Index count_lowest_frequencies(const Problem& problem) {
  return count_frequencies_within(problem, 1);
}

bool allows_dispersion(const Problem& problem) {
  return problem.settings.get_or("dispersive", true) && !problem.has_reference() &&
         count_lowest_frequencies(problem) < problem.get_frequency_count();
}

void update_dispersion(const Problem& problem, int iteration, int iteration_count,
                       InversionState& state) {
  FullWaveDataTerm& term = state.data_term;
  if (!estimate_dispersive_material(term)) {
    const auto is_significant = [&] {
      return compute_dispersion_evidence(term, problem.material) > tuning.min_dispersion_fraction;
    };
    // Only a lossy object is dispersive (Kramers-Kronig). In a lossless background, model error
    // passes for both loss and dispersion, and so does the blur of the first iterations.
    const bool is_tested =
        state.lossy && problem.material.has_lossy_background() &&
        (iteration == 6 * iteration_count / 10 || iteration == 3 * iteration_count / 10);
    if (!problem.material.has_own_dispersion() &&
        !(is_tested && allows_dispersion(problem) && is_significant()))
      return;
    set_dispersive_material(term, problem.material, state.x);
  }
  set_dispersive_material(term, *estimate_dispersive_material(term), state.x);
}

}  // namespace sparsetomo
