// The prior of all the patch-based problems: group sparse coding (Zhang, Zhao and Gao 2014).
#pragma once

#include <cmath>

#include "imaging/planes.hpp"

namespace sparsetomo::imaging {

struct ShrinkageOptions {
  /// Pixels along a patch, at most kMaxPatchSide.
  int side = 6;
  /// The standard deviation of what is to be removed.
  float noise = 0;
  /// Shifts the tiling of reference patches, so that no two iterations have the same seams.
  int iteration = 0;
  /// If not 0, half of each group comes from the guide image downsampled by this ratio. Its edges
  /// are sharper than the image's own, and supply the high frequencies that were lost.
  double downsampling_ratio = 0;
  /// Whether the channels share one dictionary, as colours do, or only the choice of patches.
  bool joint = true;
};

/// Replaces every patch of `image` by its sparse approximation, and averages the overlaps.
/// Similarity is judged on the sum of the channels of `guide`. With a downsampling_ratio, `guide`
/// has the channels of `image`.
void shrink_groups(Planes& image, const Planes& guide, const ShrinkageOptions& options);

/// A value that moves geometrically from `first` to `last` over the iterations.
inline float interpolate_geometrically(double first, double last, int iteration,
                                       int iteration_count) {
  return static_cast<float>(first * std::pow(last / first, iteration / (iteration_count - 1.0)));
}

}  // namespace sparsetomo::imaging
