// The Green's function of the homogeneous background, discretized on a grid. With g the scalar one,
// (i/4) H0(k r) or exp(i k r) / (4 pi r), G_D is k^2 g in TM and (k^2 + grad div) g otherwise.
#pragma once

#include "kernels/convolution.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {

/// The components of the electric field in the object: 1 in TM, 2 in TE and 3 in a volume.
int count_field_components(const Setup& setup);

/// G_D between pixels at each offset.
ConvolutionKernel make_domain_kernel(const Grid& grid, Complex wavenumber, int component_count,
                                     Kernel kernel);

/// What turns g into an entry of G_S: k^2 times the pixel's area or volume, in effect.
Complex compute_pixel_strength(const Grid& grid, Complex wavenumber, Kernel kernel);

}  // namespace sparsetomo
