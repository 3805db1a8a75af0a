// Contrast source inversion (van den Berg and Kleinman 1997). Over sources J and contrast chi,
//   min |E^s - G_S J|^2 / |E^s|^2 + |chi (E^i + G_D J) - J|^2 / |chi E^i|^2.
// The bounds and an early stop are all that regularizes it.
#include "inverse/strategy/contrast_source_inversion.hpp"

namespace sparsetomo {

Method make_csi_method() {
  return {{"csi",
           "Contrast source inversion.",
           {make_iterations_option(), make_noise_option(), make_lossy_option()}},
          [](const Problem& problem) {
            return invert_contrast_sources(
                problem, {.name = "csi", .noise = find_stopping_noise_level(problem)});
          }};
}

}  // namespace sparsetomo
