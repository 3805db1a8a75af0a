// The subspace-based optimisation method (Chen 2010). With G_S = U S V^H, the sources are
//   J = V+ S+^-1 U+^H E^s + V- a,
// where + marks the singular values above a cutoff. The first part comes from the data alone, and
// the cost of CSI is minimized over a and the contrast.
#include <algorithm>

#include "inverse/strategy/contrast_source_inversion.hpp"

namespace sparsetomo {
namespace {

Estimate solve_subspace_optimization(const Problem& problem) {
  constexpr double kTypicalNoise = 0.05;
  // On simulated discs with 1 to 20 % noise, half or twice this factor changes little.
  constexpr double kCutoffFactor = 1.5;
  const double* given = problem.settings.find<double>("cutoff");
  const std::optional<double> noise = find_stopping_noise_level(problem);
  const double cutoff =
      given ? *given
            : std::clamp(kCutoffFactor * std::sqrt(noise.value_or(kTypicalNoise)), 0.1, 0.7);
  Estimate estimate = invert_contrast_sources(
      problem,
      {.name = "som", .model = {.cutoff = cutoff}, .cost_tolerance = 0.02, .noise = noise});
  estimate.choices["cutoff"] = cutoff;
  return estimate;
}

}  // namespace

Method make_som_method() {
  return {{"som",
           "Subspace-based optimisation.",
           {{"cutoff",
             OptionType::number,
             {},
             "The weakest mode taken from the data, as a fraction of the largest singular value.",
             0.01,
             1},
            make_iterations_option(),
            make_noise_option(),
            make_lossy_option()}},
          solve_subspace_optimization};
}

}  // namespace sparsetomo
