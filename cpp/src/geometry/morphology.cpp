#include "geometry/morphology.hpp"

#include "geometry/finite_differences.hpp"

namespace sparsetomo {

Eigen::ArrayXf apply_box_filter(Eigen::ArrayXf values, const Grid& grid, int pass_count) {
  for (const GridAxis axis : get_axes(grid)) {
    for (int pass = 0; pass < pass_count; ++pass)
      values =
          (values + shift_pixels(values, axis, 1) + shift_pixels(values, axis, -1)) * (1.f / 3);
  }
  return values;
}

Eigen::ArrayXf apply_maximum_filter(Eigen::ArrayXf values, const Grid& grid, int radius) {
  for (const GridAxis axis : get_axes(grid)) {
    for (int pass = 0; pass < radius; ++pass)
      values = values.max(shift_pixels(values, axis, 1)).max(shift_pixels(values, axis, -1));
  }
  return values;
}

PixelMask dilate_mask(const PixelMask& mask, const Grid& grid, int pass_count) {
  return apply_box_filter(mask.cast<float>(), grid, pass_count) > 0;
}

PixelMask flood_fill(const PixelMask& mask, std::vector<Index> seeds, const Grid& grid) {
  const std::vector<GridAxis> axes = get_axes(grid);
  PixelMask filled = PixelMask::Zero(grid.size());
  while (!seeds.empty()) {
    const Index pixel = seeds.back();
    seeds.pop_back();
    if (filled[pixel] || !mask[pixel]) continue;
    filled[pixel] = true;
    for (const GridAxis axis : axes) {
      const Index coordinate = axis.get_coordinate(pixel);
      if (coordinate > 0) seeds.push_back(pixel - axis.stride);
      if (coordinate + 1 < axis.length) seeds.push_back(pixel + axis.stride);
    }
  }
  return filled;
}

PixelMask fill_holes(const PixelMask& mask, const Grid& grid) {
  std::vector<Index> border;
  for (const GridAxis axis : get_axes(grid)) {
    for (Index pixel = 0; pixel < grid.size(); ++pixel) {
      const Index coordinate = axis.get_coordinate(pixel);
      if (coordinate == 0 || coordinate + 1 == axis.length) border.push_back(pixel);
    }
  }
  return !flood_fill(!mask, std::move(border), grid);
}

std::vector<PixelMask> find_connected_components(PixelMask mask, const Grid& grid) {
  std::vector<PixelMask> components;
  for (Index pixel = 0; pixel < mask.size(); ++pixel) {
    if (!mask[pixel]) continue;
    components.push_back(flood_fill(mask, {pixel}, grid));
    mask = mask && !components.back();
  }
  return components;
}

}  // namespace sparsetomo
