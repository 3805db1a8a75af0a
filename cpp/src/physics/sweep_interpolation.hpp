// The scattered field at every frequency of a sweep, from solves at a few of them.
#pragma once

#include <functional>
#include <span>

#include "geometry/grid.hpp"

namespace sparsetomo {

struct SweepInterpolationOptions {
  /// The error allowed in an interpolated field, relative to its norm.
  double tolerance;
  /// The fields at higher frequencies are left as they are.
  double max_frequency = INFINITY;
  /// Whether `solve` may run for several frequencies at once.
  bool is_parallel = true;
};

/// Fills in fields[i][f] for objects[i] at each frequency index f. `solve(f)` must do that for one
/// frequency and all objects, and is called at most once for each. The other frequencies are
/// interpolated, where further solves confirm that the interpolation meets the tolerance.
void interpolate_sweep(const Setup& setup, const Grid& grid, std::span<const Maps> objects,
                       const SweepInterpolationOptions& options,
                       const std::function<void(Index)>& solve, std::span<FieldData> fields);

}  // namespace sparsetomo
