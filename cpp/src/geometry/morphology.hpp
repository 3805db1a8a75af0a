// Filters and region operations on a pixel and its neighbours.
#pragma once

#include "geometry/grid.hpp"

namespace sparsetomo {

/// The mean over 3 pixels along each axis, `pass_count` times over, with zeros beyond the grid.
Eigen::ArrayXf apply_box_filter(Eigen::ArrayXf values, const Grid& grid, int pass_count);

/// The maximum of non-negative values over `radius` pixels along each axis.
Eigen::ArrayXf apply_maximum_filter(Eigen::ArrayXf values, const Grid& grid, int radius);

PixelMask dilate_mask(const PixelMask& mask, const Grid& grid, int pass_count = 1);

/// The pixels of `mask` that are connected to `seeds` within it.
PixelMask flood_fill(const PixelMask& mask, std::vector<Index> seeds, const Grid& grid);

/// `mask` and the holes that it encloses.
PixelMask fill_holes(const PixelMask& mask, const Grid& grid);

std::vector<PixelMask> find_connected_components(PixelMask mask, const Grid& grid);

}  // namespace sparsetomo
