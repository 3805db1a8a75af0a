// The distorted Born iterative method (Chew and Wang 1990). Each step d solves the Born problem
// with the last image as the background:
//   min |E^s - F(x) - F'(x) d|^2 / |E^s|^2 + weight R(d).
// Only the steps are penalized, so it stops once the residual levels off.
#include "inverse/strategy/regularized_inversion.hpp"

namespace sparsetomo {

Method make_dbim_method() {
  return {{"dbim", "The distorted Born iterative method.", make_regularized_options()},
          [](const Problem& problem) {
            RegularizedMethod method = configure_tikhonov(problem, "dbim");
            method.damps_steps = true;
            method.choose_weight = [choose = method.choose_weight](double variance, double size) {
              return 2 * choose(variance, size);
            };
            return solve_regularized(problem, method);
          }};
}

}  // namespace sparsetomo
