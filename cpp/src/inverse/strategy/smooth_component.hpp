// The prior has two components: the patch dictionary for sharp edges, and a Gaussian scale mixture
// for smooth and textured regions. The image is their posterior mean, pixel by pixel.
#pragma once

#include "inverse/strategy/inversion_state.hpp"

namespace sparsetomo {

/// For each pixel, the probability that the object around it has sharp edges. `state` was fitted
/// with the patch component. That leaves steep edges and level plateaus on a sharp object, and
/// terraces on any other, which a logistic model tells apart.
Eigen::ArrayXf estimate_sharpness(const Problem& problem, const InversionState& state);

/// The mean of `sharpness` over the edges of `change` that `mask` selects.
float average_sharpness(const Eigen::ArrayXf& sharpness, const Image& change, const PixelMask& mask,
                        const Grid& grid);

/// The image that the data give under the smooth component alone. It starts from a blurred copy of
/// `state`, and keeps its noise variances.
Image fit_smooth_component(const Problem& problem, InversionState state);

}  // namespace sparsetomo
