// Points and grids of rank 2 or 3.
#pragma once

#include <cmath>
#include <numbers>

#include "geometry/image.hpp"
#include "sparsetomo/setup.hpp"

namespace sparsetomo {

inline constexpr double kPi = std::numbers::pi;

inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline double compute_dot(Point a, Point b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline double compute_distance(Point a, Point b = {}) {
  return std::sqrt(compute_dot(a - b, a - b));
}

struct GridAxis {
  /// The index difference between neighbours along the axis.
  Index stride;
  Index length;

  Index get_coordinate(Index pixel) const { return pixel / stride % length; }
};

/// x, y and, for a volume, z.
std::vector<GridAxis> get_axes(const Grid& grid);
inline Index get_longest_side(const Grid& grid) { return std::max({grid.nx, grid.ny, grid.nz}); }
/// The length of the longest side, in metres.
inline double get_extent(const Grid& grid) { return get_longest_side(grid) * grid.pixel; }
/// The side, in pixels, of a square or cube of the grid's size.
inline double get_mean_side(const Grid& grid) {
  return std::pow(grid.size(), 1.0 / grid.get_rank());
}
inline double get_diagonal(const Grid& grid) {
  return grid.pixel * std::sqrt(grid.nx * grid.nx + grid.ny * grid.ny + grid.nz * grid.nz);
}
inline Point get_position(const Grid& grid, Index pixel) {
  return grid.position(pixel / grid.nx, pixel % grid.nx);
}
PixelMask compute_region_mask(const Grid& grid);
/// The indices of the pixels that are set.
std::vector<Index> list_pixels(const PixelMask& mask);
/// The distance from a point to the imaged region; 0 inside it.
double compute_distance(const Grid& grid, Point point);

/// The pixels along the longest side that sample `wavelength` at least `pixels_per_wavelength`
/// times. Every choice of a grid size from a wavelength goes through it.
Index choose_pixel_count(double extent, double wavelength, double pixels_per_wavelength);

/// The same region with `factor` times as many pixels a side.
Grid refine_grid(const Grid& grid, Index factor);
/// The same centre with `pixel_count` along the longest side, and at least the same extent.
Grid resize_grid(const Grid& grid, Index pixel_count);

}  // namespace sparsetomo
