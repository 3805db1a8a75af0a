// The contrast source extended Born method (Isernia, Crocco and D'Urso 2004). Taking a local term
// f out of G_D turns the state equation of CSI into
//   J = p (E^i + (G_D - f) J),   p = chi / (1 - f chi),
// in which p stays bounded as the contrast grows, so the problem is less nonlinear. Here f is half
// the mean of G_D 1: its value at each pixel oscillates in a lossless medium, and would give p
// poles.
#include "inverse/strategy/contrast_source_inversion.hpp"

namespace sparsetomo {

Method make_cs_eb_method() {
  return {{"cs-eb",
           "Contrast source inversion on the extended Born equation.",
           {make_iterations_option(), make_noise_option(), make_lossy_option()}},
          [](const Problem& problem) {
            return invert_contrast_sources(problem, {.name = "cs-eb",
                                                     .model = {.is_extended_born = true},
                                                     .noise = find_stopping_noise_level(problem)});
          }};
}

}  // namespace sparsetomo
