#include "imaging/block_matching.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "kernels/simd_extensions.hpp"

namespace sparsetomo::imaging {
namespace {

constexpr int kKeyLanes = IntegerBatch::size;
// A key is a distance's floating-point bits, with the lowest replaced by the candidate's index.
constexpr std::int32_t kIndexMask = 4 * kSearchRadius * kSearchRadius - 1;
constexpr std::int32_t kMaxKey = std::numeric_limits<std::int32_t>::max();

// The fraction of a difference in mean brightness that is ignored, and the relative increase in
// distance per pixel of offset. A coarse search on photographs gave both; each gains about 0.1 dB.
constexpr float kBrightnessInvariance = 0.6F;
constexpr float kOffsetPenalty = 0.04F;

template <int kWindowSide>
struct WindowTables {
  alignas(64) float distance_factors[kWindowSide * kWindowSide];
  alignas(64) std::int32_t indices[kWindowSide * kWindowSide];

  WindowTables() {
    for (int i = 0; i < kWindowSide * kWindowSide; ++i) {
      const int y = i / kWindowSide - kWindowSide / 2, x = i % kWindowSide - kWindowSide / 2;
      distance_factors[i] = 1 + kOffsetPenalty * std::hypot(y, x);
      indices[i] = i;
    }
  }
};

/// Replaces each value by the sum over the side x side box that starts at it, if that is in range.
void apply_box_sum(std::vector<std::int32_t>& values, Index stride, int side) {
  std::vector<std::int32_t> column_sums(stride + side);
  const auto add_row = [stride](const std::int32_t* __restrict row, std::int32_t sign,
                                std::int32_t* __restrict sums) {
    for (Index x = 0; x < stride; ++x) sums[x] += sign * row[x];
  };
  std::vector<std::int32_t> box_sums(stride);
  const Index row_count = std::ssize(values) / stride;
  for (Index y = 0; y < row_count; ++y) {
    add_row(&values[y * stride], 1, column_sums.data());
    if (y + 1 < side) continue;
    std::ranges::fill(box_sums, 0);
    for (int j = 0; j < side; ++j) add_row(&column_sums[j], 1, box_sums.data());
    std::int32_t* first_row = &values[(y + 1 - side) * stride];
    add_row(first_row, -1, column_sums.data());
    std::ranges::copy(box_sums, first_row);
  }
}

/// Calls visit(key, rank) for each of `count` distinct keys, which are followed by kMaxKey up to a
/// whole SIMD vector. Counting is branch-free, and faster than sorting for so few.
template <class Visit>
void rank_keys(const std::int32_t* keys, int count, Visit visit) {
  alignas(64) std::int32_t ranks[kKeyLanes];
  for (int first = 0; first < count; first += kKeyLanes) {
    const IntegerBatch batch = IntegerBatch::load_aligned(keys + first);
    IntegerBatch rank(0);
    for (int i = 0; i < count; ++i) rank -= (IntegerBatch(keys[i]) - batch) >> 31;
    rank.store_aligned(ranks);
    for (int i = 0; i < kKeyLanes; ++i) visit(keys[first + i], ranks[i]);
  }
}

/// Writes the `count` smallest keys, in increasing order, and one unspecified entry after them.
template <int kCandidateCount>
void select_smallest_keys(const std::int32_t* keys, int count, std::int32_t* smallest) {
  const auto store_by_rank = [&](std::int32_t key, int rank) {
    smallest[std::min(rank, count)] = key;
  };
  // The minima of 64 subsets give an upper bound that few other keys are below.
  constexpr int kSubsetCount = 64;
  alignas(64) std::int32_t remaining[kCandidateCount + kKeyLanes];
  for (int j = 0; j < kSubsetCount; j += kKeyLanes) {
    IntegerBatch minimum(kMaxKey);
    for (int row = 0; row < kCandidateCount / kSubsetCount; ++row) {
      // The rotation spreads a column of the window, as a vertical edge gives, over subsets.
      const int column = (j + row * kKeyLanes) % kSubsetCount;
      minimum = xsimd::min(minimum, IntegerBatch::load_aligned(keys + row * kSubsetCount + column));
    }
    minimum.store_aligned(remaining + j);
  }
  rank_keys(remaining, kSubsetCount, store_by_rank);
  const IntegerBatch bound(smallest[count - 1] + 1);
  int remaining_count = 0;
  for (int first = 0; first < kCandidateCount; first += 64) {
    std::uint64_t below = 0;
    for (int j = 0; j < 64; j += kKeyLanes) {
      below |= (IntegerBatch::load_aligned(keys + first + j) < bound).mask() << j;
    }
    for (; below != 0; below &= below - 1) {
      remaining[remaining_count++] = keys[first + std::countr_zero(below)];
    }
  }
  std::fill_n(remaining + remaining_count, kKeyLanes, kMaxKey);
  rank_keys(remaining, remaining_count, store_by_rank);
}

}  // namespace

BlockMatcher::BlockMatcher(const Plane& image, int side)
    : side_(side), stride_(image.cols), pixel_pairs_(image.values.size()) {
  const size_t count = image.values.size();
  const float* pixels = image.values.data();
  float lowest = pixels[0], highest = pixels[0];
#pragma omp simd reduction(min : lowest) reduction(max : highest)
  for (size_t i = 0; i < count; ++i) {
    lowest = pixels[i] < lowest ? pixels[i] : lowest;
    highest = pixels[i] > highest ? pixels[i] : highest;
  }
  // With this many levels, the sum of two patches' energies fits in 31 bits.
  const float scale = (32767 / side) / std::max(highest - lowest, 1e-20F);
  sums_.resize(count);
  energies_.resize(count);
  for (size_t i = 0; i < count; ++i) sums_[i] = std::int32_t((pixels[i] - lowest) * scale + 0.5F);
  for (size_t i = 0; i < count; ++i) energies_[i] = sums_[i] * sums_[i];
  for (size_t i = 0; i + 1 < count; ++i) pixel_pairs_[i] = sums_[i] | sums_[i + 1] << 16;
  apply_box_sum(sums_, stride_, side);
  apply_box_sum(energies_, stride_, side);
}

template <int kWindowSide>
void BlockMatcher::compute_keys(Index reference, Index corner, std::int32_t* keys) const {
  using FloatBatch = xsimd::batch<float>;
  // A tile is two rows of candidates, which share their loads, by this many SIMD vectors.
  constexpr int kWidth = std::min(4, kWindowSide / kKeyLanes);
  const int side = side_, pair_count = (side + 1) / 2;
  const Index stride = stride_;
  static const WindowTables<kWindowSide> tables;
  // The reference patch in columns of pairs, each between zeros, and the offset of each entry.
  constexpr int kMaxTapCount = (kMaxPatchSide + 1) * kMaxPatchSide / 2;
  std::int32_t patch[kMaxTapCount + 1];
  Index offsets[kMaxTapCount];
  int tap_count = 0;
  patch[0] = 0;
  for (int j = 0; j < pair_count; ++j) {
    const std::int32_t mask = 2 * j + 1 < side ? -1 : 0xFFFF;
    for (int i = 0; i <= side; ++i, ++tap_count) {
      offsets[tap_count] = i * stride + 2 * j;
      patch[tap_count + 1] = i < side ? pixel_pairs_[reference + offsets[tap_count]] & mask : 0;
    }
  }
  const float brightness_weight = kBrightnessInvariance / static_cast<float>(side * side);
  const IntegerBatch reference_sum(sums_[reference]), reference_energy(energies_[reference]);
  const std::int32_t *sums = sums_.data(), *energies = energies_.data();
  for (int y = 0; y < kWindowSide; y += 2) {
    for (int x = 0; x < kWindowSide; x += kWidth * kKeyLanes) {
      IntegerBatch products[2 * kWidth];
#pragma GCC unroll 8
      for (IntegerBatch& product : products) product = IntegerBatch(0);
      const std::int32_t* tile = &pixel_pairs_[corner + y * stride + x];
      for (int tap = 0; tap < tap_count; ++tap) {
        const IntegerBatch upper(patch[tap + 1]), lower(patch[tap]);
#pragma GCC unroll 4
        for (int u = 0; u < kWidth; ++u) {
          const IntegerBatch candidates =
              pin_to_register(IntegerBatch::load_unaligned(tile + offsets[tap] + u * kKeyLanes));
          add_pair_products(candidates, upper, products[u]);
          add_pair_products(candidates, lower, products[kWidth + u]);
        }
      }
#pragma GCC unroll 8
      for (int n = 0; n < 2 * kWidth; ++n) {
        const int row = y + n / kWidth, column = x + n % kWidth * kKeyLanes;
        const Index pixel = corner + row * stride + column, index = row * kWindowSide + column;
        // The 1 ranks equal patches by their offset, so that a patch always finds itself.
        const FloatBatch squares = xsimd::to_float(IntegerBatch::load_unaligned(energies + pixel) +
                                                   (reference_energy + 1) - (products[n] << 1));
        const FloatBatch difference =
            xsimd::to_float(IntegerBatch::load_unaligned(sums + pixel) - reference_sum);
        const FloatBatch distance = (squares - brightness_weight * difference * difference) *
                                    FloatBatch::load_aligned(tables.distance_factors + index);
        const IntegerBatch bits =
            xsimd::bit_cast<IntegerBatch>(distance) & IntegerBatch(~kIndexMask);
        (bits | IntegerBatch::load_aligned(tables.indices + index)).store_aligned(keys + index);
      }
    }
  }
}

template <int kRadius>
void BlockMatcher::find_similar_patches(Index reference, Index center,
                                        std::span<Index> matches) const {
  constexpr int kWindowSide = 2 * kRadius, kCandidateCount = kWindowSide * kWindowSide;
  const Index corner = center - kRadius * stride_ - kRadius;
  alignas(64) std::int32_t keys[kCandidateCount];
  compute_keys<kWindowSide>(reference, corner, keys);
  std::int32_t smallest[65];
  select_smallest_keys<kCandidateCount>(keys, static_cast<int>(matches.size()), smallest);
  for (size_t k = 0; k < matches.size(); ++k) {
    const int index = smallest[k] & kIndexMask;
    matches[k] = corner + index / kWindowSide * stride_ + index % kWindowSide;
  }
}

template void BlockMatcher::find_similar_patches<kSearchRadius>(Index, Index,
                                                                std::span<Index>) const;
template void BlockMatcher::find_similar_patches<kSearchRadius / 2>(Index, Index,
                                                                    std::span<Index>) const;

}  // namespace sparsetomo::imaging
