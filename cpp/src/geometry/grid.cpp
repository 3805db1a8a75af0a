#include "geometry/grid.hpp"

#include <algorithm>

#include "runtime/require.hpp"

namespace sparsetomo {

std::vector<Point> ring(Index count, double radius, double start_angle) {
  constexpr Index kMaxPoints = 1'000'000;
  require(count >= 1 && count <= kMaxPoints, "count must be from 1 to ", kMaxPoints, ", not ",
          count);
  require(std::isfinite(radius) && radius > 0, "radius must be positive, not ", radius);
  require(std::isfinite(start_angle), "start_angle must be finite");
  std::vector<Point> points;
  for (Index i = 0; i < count; ++i) {
    const double angle = start_angle + 2 * kPi * i / count;
    points.push_back({radius * std::cos(angle), radius * std::sin(angle)});
  }
  return points;
}

Grid Grid::square(Index pixels, double side, Point center) {
  return {pixels, pixels, side / pixels, center};
}

Grid Grid::disc(Index pixels, double radius, Point center) {
  return {pixels, pixels, 2 * radius / pixels, center, radius};
}

Grid Grid::cube(Index pixels, double side, Point center) {
  return {pixels, pixels, side / pixels, center, {}, pixels};
}

Grid Grid::ball(Index pixels, double radius, Point center) {
  return {pixels, pixels, 2 * radius / pixels, center, radius, pixels};
}

Point Grid::position(Index row, Index ix) const {
  const auto get_offset = [&](Index i, Index count) { return (i + 0.5 - 0.5 * count) * pixel; };
  if (nz == 0) return {center.x + get_offset(ix, nx), center.y + get_offset(row, ny), center.z};
  return {center.x + get_offset(ix, nx), center.y + get_offset(row % ny, ny),
          center.z + get_offset(row / ny, nz)};
}

bool Grid::contains(Index row, Index ix) const {
  return !radius || compute_distance(position(row, ix), center) <= *radius;
}

std::vector<GridAxis> get_axes(const Grid& grid) {
  std::vector<GridAxis> axes{{1, grid.nx}, {grid.nx, grid.ny}};
  if (grid.nz > 0) axes.push_back({grid.nx * grid.ny, grid.nz});
  return axes;
}

PixelMask compute_region_mask(const Grid& grid) {
  PixelMask mask = PixelMask::Ones(grid.size());
  for (Index row = 0; grid.radius && row < grid.get_row_count(); ++row) {
    for (Index ix = 0; ix < grid.nx; ++ix) mask[row * grid.nx + ix] = grid.contains(row, ix);
  }
  return mask;
}

std::vector<Index> list_pixels(const PixelMask& mask) {
  std::vector<Index> pixels;
  for (Index pixel = 0; pixel < mask.size(); ++pixel) {
    if (mask[pixel]) pixels.push_back(pixel);
  }
  return pixels;
}

double compute_distance(const Grid& grid, Point point) {
  const Point offset = point - grid.center;
  const auto compute_gap = [&](double coordinate, Index count) {
    return std::max(0.0, std::abs(coordinate) - 0.5 * count * grid.pixel);
  };
  const double from_box =
      compute_distance(Point{compute_gap(offset.x, grid.nx), compute_gap(offset.y, grid.ny),
                             compute_gap(offset.z, grid.nz)});
  return std::max(from_box, grid.radius ? compute_distance(offset) - *grid.radius : 0);
}

Index choose_pixel_count(double extent, double wavelength, double pixels_per_wavelength) {
  constexpr double kRounding = 1e-6, kMaxCount = 1e9;
  const double count = std::ceil(pixels_per_wavelength * extent / wavelength - kRounding);
  return count < kMaxCount ? std::max(count, 1.0) : kMaxCount;
}

Grid refine_grid(const Grid& grid, Index factor) {
  return {grid.ny * factor, grid.nx * factor, grid.pixel / factor,
          grid.center,      grid.radius,      grid.nz * factor};
}

Grid resize_grid(const Grid& grid, Index pixel_count) {
  const Index longest = get_longest_side(grid);
  if (pixel_count == longest) return grid;
  const auto resize = [&](Index count) { return (count * pixel_count + longest - 1) / longest; };
  return {resize(grid.ny), resize(grid.nx), grid.pixel * longest / pixel_count,
          grid.center,     grid.radius,     resize(grid.nz)};
}

}  // namespace sparsetomo
