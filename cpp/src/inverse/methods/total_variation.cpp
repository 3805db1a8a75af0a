// Gauss-Newton with total variation (Rudin, Osher and Fatemi 1992), by reweighted least squares:
//   min |E^s - F(x)|^2 / (2 |E^s|^2) + weight side mean |grad x|,
// where side is the root of the grid's area.
#include <algorithm>

#include "inverse/strategy/regularized_inversion.hpp"

namespace sparsetomo {
namespace {

void set_total_variation_majorizer(DifferenceRegularizer& regularizer, const Grid& grid,
                                   const Image& change, float weight) {
  const float peak = view_real(change).cwiseAbs().maxCoeff() + 1e-9f, side = get_mean_side(grid);
  // Slopes that would add up to a tenth of the peak across the grid count as flat.
  regularizer.set_majorizing_weights(change, 1, 0.1f * peak / side, weight * side / grid.size());
}

// In proportion to the error's deviation, like any threshold. The factor is the best of 0.007 to
// 0.12 on simulated discs and shapes, with 1 to 20 % noise, in air and in a lossy liquid.
double choose_total_variation_weight(double variance, double size) {
  return 0.07 * std::sqrt(variance) / size;
}

Estimate solve_total_variation(const Problem& problem) {
  // Coarse pixels overstate the length of a slanted edge, so small images are found on finer ones.
  const double max_side = problem.grid.get_rank() == 2 ? 128 : 40;
  return solve_regularized(
      problem, {.name = "tv",
                .set_majorizer = set_total_variation_majorizer,
                .choose_weight = choose_total_variation_weight,
                .reweighting_count = 10,
                .step_tolerance = 0.005,
                .refinement = std::clamp<Index>(max_side / get_mean_side(problem.grid), 1, 4)});
}

}  // namespace

Method make_tv_method() {
  return {{"tv", "Gauss-Newton with total variation: flat regions, sharp edges.",
           make_regularized_options()},
          solve_total_variation};
}

}  // namespace sparsetomo
