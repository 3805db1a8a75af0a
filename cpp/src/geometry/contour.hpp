// Closed curves in the plane, and their conversion to and from pixel masks.
#pragma once

#include <span>

#include "geometry/grid.hpp"

namespace sparsetomo {

/// The vertices x + iy of a closed polygon, anticlockwise.
using Contour = Eigen::VectorXcd;

inline Complex to_complex(Point point) { return {point.x, point.y}; }
inline Point to_point(Complex position) { return {position.real(), position.imag()}; }

/// Entry i is values[i + offset], cyclically.
template <class Rows>
Rows rotate_rows(const Rows& values, Index offset) {
  const Index count = values.rows(), split = (offset + count) % count;
  Rows rotated(count, values.cols());
  rotated.topRows(count - split) = values.bottomRows(count - split);
  rotated.bottomRows(split) = values.topRows(split);
  return rotated;
}

Contour make_circle(Complex center, double radius, Index vertex_count);
double compute_perimeter(const Contour& contour);
/// Negative for a clockwise contour.
double compute_area(const Contour& contour);
/// The outward unit normal at each vertex.
Eigen::VectorXcd compute_normals(const Contour& contour);
/// `vertex_count` points at equal steps of arc length from vertex 0, by cubic interpolation.
Contour resample_contour(const Contour& contour, Index vertex_count);
bool contains_point(const Contour& contour, Complex point);
bool has_self_intersection(const Contour& contour);
/// Whether a vertex of either lies inside the other.
bool are_overlapping(const Contour& a, const Contour& b);

/// The outer boundary of each component of a 2-D mask, with the component's area and without the
/// staircase of its pixels. Pixels that share a corner are connected.
std::vector<Contour> trace_contours(const PixelMask& mask, const Grid& grid);
/// The pixels whose centres lie inside a contour, and at least one pixel for each contour.
PixelMask rasterize_contours(std::span<const Contour> contours, const Grid& grid);

}  // namespace sparsetomo
