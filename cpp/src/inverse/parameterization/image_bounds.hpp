#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

/// The least real and imaginary parts of an image: by default those of permittivity 1 and
/// conductivity 0.
Complex32 get_lower_bound(const Problem& problem);
/// The greatest: by default infinite.
Complex32 get_upper_bound(const Problem& problem);

/// The bounds on view_real(image). Pixels outside the imaged region are fixed at 0, and so is the
/// imaginary part unless `lossy`.
BoxConstraints make_image_bounds(const Problem& problem, const Grid& grid, bool lossy);

inline Image project_image(const BoxConstraints& bounds, const Image& image) {
  return view_complex(bounds.project(view_real(image)));
}

/// The option `lossy`, or else whether the background, the reference or the start has any loss.
bool is_initially_lossy(const Problem& problem);

}  // namespace sparsetomo
