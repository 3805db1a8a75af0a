// Minimizes, over images x within the bounds,
//   sum over frequencies of |W (E^s - F(x))|^2 / (2 variance) + weight prior(x - reference),
// by iteratively reweighted least squares (IRLS). The prior's smoothing epsilon falls from one
// iteration to the next, so the image sharpens gradually.
#pragma once

#include "inverse/strategy/inversion_state.hpp"
#include "sparse/patch_dictionary.hpp"

namespace sparsetomo {

struct IrlsOptions {
  int iteration_count;
  /// As a fraction of the image's peak.
  float initial_epsilon;
  /// Whether the start is a rough image, whose residual says little of the noise or model error.
  bool starts_from_guess;
  float weight;
};

/// From `first` at iteration 0 to `last` at the last of `count`, by a constant factor.
float interpolate_geometrically(float first, float last, int iteration, int count);

/// Unless the user gave the noise, each variance comes from the residual, so it also covers model
/// error. A `model_error_exponent` of 0 takes the residual for white noise whatever its structure.
void update_inverse_variances(const Problem& problem, double noise_floor, InversionState& state,
                              double model_error_exponent = 1);

void run_irls_continuation(const Problem& problem, const PatchDictionary& dictionary,
                           const IrlsOptions& options, InversionState& state);

}  // namespace sparsetomo
