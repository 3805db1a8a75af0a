// Finds the patches of an image that are most similar to a given one.
#pragma once

#include <cstdint>
#include <span>

#include "imaging/planes.hpp"

namespace sparsetomo::imaging {

/// Candidates lie at offsets from -kSearchRadius to kSearchRadius - 1, on both axes.
inline constexpr int kSearchRadius = 16;
inline constexpr int kMaxPatchSide = 24;

/// Compares patches in integers of 11 bits or more, where the distances follow exactly from one
/// cross-correlation and from box sums. A patch is named by the index of its first pixel.
class BlockMatcher {
 public:
  BlockMatcher() = default;
  BlockMatcher(const Plane& image, int side);

  /// Fills `matches`, of at most 64 entries, with the patches near `center` that are most similar
  /// to `reference`. That includes `reference` itself if it is within the search radius.
  /// kRadius is kSearchRadius or half of it.
  template <int kRadius>
  void find_similar_patches(Index reference, Index center, std::span<Index> matches) const;

 private:
  template <int kWindowSide>
  void compute_keys(Index reference, Index corner, std::int32_t* keys) const;

  int side_ = 0;
  Index stride_ = 0;
  /// Each pixel in the low half, and the next one in the high half.
  std::vector<std::int32_t> pixel_pairs_;
  /// For each patch, the sum of its pixels and that of their squares.
  std::vector<std::int32_t> sums_, energies_;
};

}  // namespace sparsetomo::imaging
