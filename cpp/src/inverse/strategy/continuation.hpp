// The sequences that lead a method to its final problem: frequency hopping, coarse-to-fine grids,
// and loss.
#pragma once

#include <functional>

#include "inverse/problem.hpp"

namespace sparsetomo {

/// The number of frequencies up to `ratio` times the lowest.
Index count_frequencies_within(const Problem& problem, double ratio);

/// Calls run_stage(count, is_last) with growing numbers of the lowest frequencies, from
/// `first_count` to all. An image from lower frequencies keeps the higher ones out of local minima.
void run_frequency_continuation(const Problem& problem, Index first_count,
                                const std::function<void(Index count, bool is_last)>& run_stage);

/// Grids that double up to the problem's, from the coarsest that resolves the wavelength.
std::vector<Grid> build_grid_hierarchy(const Problem& problem);

/// An imaginary image wherever `change` has permittivity. Its scale is arbitrary.
Image make_loss_direction(const Image& change);

struct LossTrial {
  Estimate estimate;
  /// The fraction of the remaining cost that a step along `make_loss_direction` would remove.
  double loss_evidence = 0;
};

/// That fraction for a term that was evaluated last at the reference plus `change`.
double compute_loss_evidence(const ObjectiveTerm& term, double cost, const Image& change);

/// Calls solve(lossy) as the option `lossy` says. Without it, a lossy background implies a lossy
/// object; in a lossless one, a solve without loss is repeated with it if the residual asks for it.
Estimate select_loss_model(const Problem& problem,
                           const std::function<LossTrial(bool lossy)>& solve);

}  // namespace sparsetomo
