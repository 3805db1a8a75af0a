// Shifts and differences of a vector or array of pixel values along one axis of a grid.
#pragma once

#include "geometry/grid.hpp"

namespace sparsetomo {

/// Calls visit(first, count) for each run of pixels that have a successor along `axis`.
template <class Visit>
void visit_interior_runs(Index pixel_count, GridAxis axis, Visit&& visit) {
  const Index period = axis.stride * axis.length;
  for (Index first = 0; first < pixel_count; first += period) visit(first, period - axis.stride);
}

/// The value of each pixel's successor (`direction` 1) or predecessor (-1), or 0 without one.
template <class Values>
Values shift_pixels(const Values& values, GridAxis axis, int direction) {
  Values result = Values::Zero(values.size());
  const Index from = direction > 0 ? axis.stride : 0, to = axis.stride - from;
  visit_interior_runs(values.size(), axis, [&](Index first, Index count) {
    result.segment(first + to, count) = values.segment(first + from, count);
  });
  return result;
}

/// Each pixel's successor less the pixel, or 0 without one.
template <class Values>
Values compute_difference(const Values& values, GridAxis axis) {
  Values result = Values::Zero(values.size());
  visit_interior_runs(values.size(), axis, [&](Index first, Index count) {
    result.segment(first, count) =
        values.segment(first + axis.stride, count) - values.segment(first, count);
  });
  return result;
}

/// With zeros beyond the grid, so that it is symmetric.
template <class Values>
Values apply_laplacian(const Values& values, const std::vector<GridAxis>& axes) {
  Values result = -2.f * axes.size() * values;
  for (const GridAxis axis : axes) {
    visit_interior_runs(values.size(), axis, [&](Index first, Index count) {
      result.segment(first, count) += values.segment(first + axis.stride, count);
      result.segment(first + axis.stride, count) += values.segment(first, count);
    });
  }
  return result;
}

}  // namespace sparsetomo
