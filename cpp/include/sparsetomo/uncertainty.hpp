// Error bars for a reconstruction, from a Gaussian approximation of the posterior about its maps.
// They cover the noise, the calibration's drift, and the detail that the data do not resolve. They
// do not cover a local minimum, so they hold only for a result that converged.
#pragma once

#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo {

/// The standard deviation of each pixel's permittivity and conductivity. `result` is that of
/// `data`. The conductivity's is 0 if the result took the object to be lossless.
SPARSETOMO_API Maps estimate_uncertainty(const Measurement& data, const Result& result,
                                         const Hooks& hooks = {});

struct RegionMean {
  double permittivity = 0;
  double conductivity = 0;
  double permittivity_std = 0;
  double conductivity_std = 0;
};

/// The mean over the pixels where `mask`, which has the maps' shape, is not 0.
SPARSETOMO_API RegionMean estimate_region_mean(const Measurement& data, const Result& result,
                                               const Matrix<std::uint8_t>& mask,
                                               const Hooks& hooks = {});

}  // namespace sparsetomo
