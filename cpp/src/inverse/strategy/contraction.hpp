#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

struct ContractionOptions {
  /// The highest wavenumber of the first stage's currents, over the background's.
  double initial_bandwidth;
  int iterations_per_stage;
  double pixels_per_wavelength;
};

/// A rough image of a scatterer too strong for Gauss-Newton to find from the background, on `grid`,
/// from the lowest frequency.
Image solve_contraction_equation(const Problem& problem, const Grid& grid, bool lossy,
                                 const ContractionOptions& options);

}  // namespace sparsetomo
