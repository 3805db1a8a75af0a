// The sparse coding of one group of similar patches.
#pragma once

#include <span>
#include <xsimd/xsimd.hpp>

#include "imaging/planes.hpp"

namespace sparsetomo::imaging {

/// Patches in a group. 16 lost 0.2 dB in inpainting; 64 gained nothing, in three times the time.
inline constexpr int kGroupSize = 32;
/// Patch rows are read and written in whole SIMD vectors, so up to this many pixels past their end.
inline constexpr int kRowOverrun = 16;

/// Scratch space for one thread. A patch is named by the index of its first pixel.
class PatchGroup {
 public:
  /// For patches of side x side pixels in `channel_count` planes whose rows are `stride` apart.
  PatchGroup(int side, Index channel_count, Index stride);

  /// Copies the kGroupSize `patches` from `channels`.
  void load_patches(const Plane* channels, std::span<const Index> patches);

  /// Computes what the sparse code at this noise level leaves out of the first `count` patches.
  /// `count` is a multiple of 4.
  void compute_residuals(float noise, int count);

  /// Adds those residuals, times a window function, at `patches` in `channels`.
  void add_residuals(Plane* channels, std::span<const Index> patches) const;

  /// Adds the window function at `patches` in `weights`.
  void add_weights(Plane& weights, std::span<const Index> patches) const;

 private:
  using Values = std::vector<float, xsimd::aligned_allocator<float, 64>>;

  int side_;
  Index channel_count_, image_stride_;
  /// The values of a patch; that count in whole SIMD vectors; and the distance between patches.
  Index length_, padded_length_, patch_stride_;
  Values patches_, residuals_;
  /// Rows of whole SIMD vectors, which are zero past the end of the patch.
  Values window_;
};

}  // namespace sparsetomo::imaging
