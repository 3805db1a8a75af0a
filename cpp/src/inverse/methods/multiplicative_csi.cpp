// Multiplicative regularized CSI (van den Berg and Abubakar 2001). The cost of CSI is multiplied by
//   mean((|grad chi|^2 + delta^2) / (|grad chi_last|^2 + delta^2)),
// with delta^2 in proportion to the state error. The factor is 1 at the last image, so it acts as
// an edge-preserving penalty whose weight is the cost itself, and needs no tuning.
#include "inverse/strategy/contrast_source_inversion.hpp"

namespace sparsetomo {
namespace {

Estimate solve_multiplicative_csi(const Problem& problem) {
  const Grid& grid = problem.grid;
  const auto set_majorizer = [&](DifferenceRegularizer& regularizer, const Image& change,
                                 double cost, double error) {
    // The mean is over 32 cells a side whatever the grid, so that an edge costs the same on all.
    constexpr double kCellCount = 32;
    constexpr double kEmphasis = 2.5;  // The best of 0.3 to 8 on simulated discs and shapes.
    const double pixels_per_cell = get_mean_side(grid) / kCellCount;
    regularizer.set_majorizing_weights(change, 0, error / pixels_per_cell,
                                       kEmphasis * cost * pixels_per_cell / grid.size());
  };
  return invert_contrast_sources(
      problem, {.name = "mr-csi", .set_majorizer = set_majorizer, .cost_tolerance = 0.002});
}

}  // namespace

Method make_mr_csi_method() {
  return {{"mr-csi",
           "Contrast source inversion with a multiplicative edge-preserving factor.",
           {make_iterations_option(), make_lossy_option()}},
          solve_multiplicative_csi};
}

}  // namespace sparsetomo
