// Gauss-Newton with Tikhonov's regularizer (Tikhonov and Arsenin 1977) on the image and its
// gradient:
//   min |E^s - F(x)|^2 / |E^s|^2 + weight (mean |x|^2 + length^2 mean |grad x|^2).
#include "inverse/strategy/regularized_inversion.hpp"

namespace sparsetomo {

Method make_tikhonov_method() {
  return {{"tikhonov", "Gauss-Newton with a quadratic penalty: smooth images.",
           make_regularized_options()},
          [](const Problem& problem) {
            return solve_regularized(problem, configure_tikhonov(problem, "tikhonov"));
          }};
}

}  // namespace sparsetomo
