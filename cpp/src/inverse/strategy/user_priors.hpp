// Priors that the user supplies in place of the default method's. They share its initial guess,
// noise model and dispersion.
#pragma once

#include "inverse/strategy/inversion_state.hpp"
#include "sparse/patch_dictionary.hpp"

namespace sparsetomo {

/// The estimate under the option `regions` or `denoiser`; nothing if neither is given.
std::optional<Estimate> solve_with_user_prior(const Problem& problem,
                                              const PatchDictionary& dictionary);

/// Minimizes the data term of `state`, on the problem's grid, over one value per label and
/// sub-pixel shifts of the outlines. Returns the image without the shifts, which only keep the
/// labels' staircase from biasing the values.
Vector fit_regions(const Problem& problem, const Regions& regions, InversionState& state);

/// Minimizes the data term of `state`, on the problem's grid, with `denoiser` as the prior.
void run_plug_and_play(const Problem& problem, const Denoiser& denoiser, InversionState& state);

/// Evaluates the data term at `state.x`, and updates its accuracy, variances and dispersion.
void prepare_data_term(const Problem& problem, int iteration, int iteration_count,
                       InversionState& state);

}  // namespace sparsetomo
