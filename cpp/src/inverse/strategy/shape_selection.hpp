// The sparsest code of all: a few uniform discs, ellipses and boxes, each a handful of numbers.
#pragma once

#include "geometry/rasterizer.hpp"
#include "inverse/strategy/inversion_state.hpp"

namespace sparsetomo {

struct ShapeSelection {
  /// Measured in pixels of the state's grid.
  ShapeModel shapes;
  /// The pixels of that grid that the shapes replace.
  PixelMask mask;
  /// The relative data residual with the shapes in place.
  double residual = 0;
};

/// Whether many neighbouring pixels of an object are exactly equal, as they are within shapes.
bool has_uniform_regions(const Image& change);

/// Finds shapes in the sharp objects of `state` and fits them to the data. They replace the whole
/// image, or else single objects, if they explain the data as well as the pixels do and erase no
/// feature that the data support. 2-D only.
ShapeSelection select_shapes(const Problem& problem, const InversionState& state,
                             const Eigen::ArrayXf& sharpness);

/// `change`, an image on `target`, with the selected pixels of `grid` replaced by the shapes.
Image insert_shapes(const ShapeSelection& selection, const Grid& grid, const Image& change,
                    const Grid& target);

}  // namespace sparsetomo
