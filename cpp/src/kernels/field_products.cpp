// The matrix products on field arrays, which the Jacobian and its adjoint consist of.
#include <algorithm>
#include <array>
#include <bit>

#include "kernels/row_weights.hpp"
#include "kernels/simd_extensions.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// Complex sums held in registers: half of the 32 (AVX-512) or 16 that there are.
constexpr Index kTileSize = kLaneCount >= 16 ? 8 : 4;

struct Accumulator {
  RealBatch real{0.f};
  RealBatch imag{0.f};

  /// Adds one entry of a FieldArray, broadcast, times a batch.
  void add_product(const float* entry, const ComplexBatch& batch) {
    const RealBatch re(entry[0]);
    const RealBatch im(entry[kLaneCount]);
    real = xsimd::fnma(im, batch.imag(), xsimd::fma(re, batch.real(), real));
    imag = xsimd::fma(im, batch.real(), xsimd::fma(re, batch.imag(), imag));
  }
  ComplexBatch get_sum() const { return {real, imag}; }
};

[[gnu::always_inline]] inline ComplexBatch load_pinned_batch(const ComplexBatch& value) {
  return {pin_to_register(value.real()), pin_to_register(value.imag())};
}

Complex32 sum_lanes(const ComplexBatch& batch) {
  return {xsimd::reduce_add(batch.real()), xsimd::reduce_add(batch.imag())};
}

/// The size of 2^n equal ranges of rows, each with enough products to be worth a task.
Index choose_row_grain(Index row_count, Index products_per_row) {
  constexpr Index kMinProductCount = 150'000, kMinRowCount = 256, kMaxRangeCount = 64;
  const Index range_count = std::bit_floor<std::size_t>(std::clamp<Index>(
      std::min(row_count * products_per_row / kMinProductCount, row_count / kMinRowCount), 1,
      kMaxRangeCount));
  return (row_count + range_count * kTileSize - 1) / (range_count * kTileSize) * kTileSize;
}

/// The matrix C of a product A C. Where that is contracted with A again, only the symmetric part of
/// C counts, so the blocks below the diagonal are added to those above it and then skipped.
struct Factors {
  FieldArray values;
  bool is_triangular;

  Factors(Eigen::MatrixXcf c, bool is_symmetric_form)
      : is_triangular(is_symmetric_form && c.rows() <= c.cols()) {
    for (Index j = 0; is_triangular && j < c.rows(); ++j) {
      for (Index i = (j / kLaneCount + 1) * kLaneCount; i < c.rows(); ++i) c(j, i) += c(i, j);
    }
    values = FieldArray(c);
  }
  Index count_rows(Index block) const {
    return is_triangular ? std::min(values.get_row_count(), (block + 1) * kLaneCount)
                         : values.get_row_count();
  }
};

/// Calls consume(row, batch) for one block of A C, at `Count` rows from `first`.
template <Index Count, class Consume>
[[gnu::always_inline]] inline void multiply_tile(const FieldArray& a, const Factors& c, Index block,
                                                 Index first, Consume&& consume) {
  std::array<Accumulator, Count> sums;
  const ComplexBatch* factors = c.values.get_block(block);
  const Index count = c.count_rows(block);
  for (Index begin = 0; begin < count; begin += kLaneCount) {
    const auto* entries =
        reinterpret_cast<const float*>(a.get_block(std::size_t(begin) / kLaneCount) + first);
    const Index end = std::min(count, begin + kLaneCount);
#pragma GCC unroll 1
    for (Index k = begin; k < end; ++k, ++entries) {
      const ComplexBatch factor = load_pinned_batch(factors[k]);
#pragma GCC unroll 8
      for (Index i = 0; i < Count; ++i) sums[i].add_product(entries + 2 * kLaneCount * i, factor);
    }
  }
#pragma GCC unroll 8
  for (Index i = 0; i < Count; ++i) consume(first + i, sums[i].get_sum());
}

/// Calls visit(size, first) over all rows in parallel, with size a compile-time constant.
template <class Visit>
void visit_tiles(Index row_count, Index products_per_row, Visit&& visit) {
  parallel_ranges(row_count, choose_row_grain(row_count, products_per_row),
                  [&](Index first, Index end) {
                    for (; first + kTileSize <= end; first += kTileSize)
                      visit(std::integral_constant<Index, kTileSize>(), first);
                    for (; first < end; ++first) visit(std::integral_constant<Index, 1>(), first);
                  });
}

template <Index Count>
void correlate_tile(const float* entries, const ComplexBatch* batches, Index row_count,
                    ComplexBatch* out) {
  std::array<Accumulator, Count> sums;
  for (Index row = 0; row < row_count; ++row, entries += 2 * kLaneCount) {
    const ComplexBatch batch = load_pinned_batch(batches[row]);
#pragma GCC unroll 8
    for (Index i = 0; i < Count; ++i) sums[i].add_product(entries + i, batch);
  }
#pragma GCC unroll 8
  for (Index i = 0; i < Count; ++i) store_batch(out[i], out[i] + sums[i].get_sum());
}

}  // namespace

Eigen::MatrixXcf correlate_fields(const FieldArray& a, Index count, const Eigen::VectorXcf& weights,
                                  const FieldArray& b, Index b_count) {
  constexpr Index kStripSize = 64;  // Rows whose weighted batches stay in the first-level cache.
  if (b_count == 0) b_count = b.get_field_count();
  // The blocks below the diagonal of a symmetric product are copied from those above it.
  const bool is_symmetric = &a == &b && count <= b_count;
  const Index grain = choose_row_grain(a.get_row_count(), count * b_count);
  const Index padded_count = (count + kTileSize - 1) / kTileSize * kTileSize;
  const RowWeights matrix(weights, a.get_row_count());
  std::vector<FieldArray> partial_sums((a.get_row_count() + grain - 1) / grain);
  parallel_ranges(a.get_row_count(), grain, [&](Index begin, Index end) {
    FieldArray& sum = partial_sums[begin / grain] = FieldArray(padded_count, b_count);
    std::array<ComplexBatch, kStripSize> weighted;
    for (Index first = begin; first < end; first += kStripSize) {
      const Index row_count = std::min(kStripSize, end - first);
      for (Index a_block = 0; a_block < count_blocks(count); ++a_block) {
        if (weights.size() > 0)
          matrix.multiply_rows(a.get_block(a_block), first, row_count, weighted.data());
        const auto* entries = reinterpret_cast<const float*>(
            weights.size() > 0 ? weighted.data() : a.get_block(a_block) + first);
        const Index lane_count = std::min(kLaneCount, count - a_block * kLaneCount);
        for (Index block = is_symmetric ? a_block : 0; block < sum.get_block_count(); ++block) {
          for (Index lane = 0; lane < lane_count; lane += kTileSize) {
            const auto kernel = lane_count - lane > kTileSize / 2 ? correlate_tile<kTileSize>
                                                                  : correlate_tile<kTileSize / 2>;
            kernel(entries + lane, b.get_block(block) + first, row_count,
                   sum.get_block(block) + a_block * kLaneCount + lane);
          }
        }
      }
    }
  });
  Eigen::MatrixXcf result(count, b_count);
  const Index block_grain = 4096 / (partial_sums.size() * padded_count + 1) + 1;
  parallel_ranges(count_blocks(b_count), block_grain, [&](Index begin, Index end) {
    for (Index block = begin; block < end; ++block) {
      ComplexBatch* const total = partial_sums[0].get_block(block);
      for (const FieldArray& part : std::span(partial_sums).subspan(1)) {
        for (Index i = 0; i < count; ++i)
          store_batch(total[i], total[i] + part.get_block(block)[i]);
      }
      for (Index j = block * kLaneCount; j < std::min(b_count, (block + 1) * kLaneCount); ++j) {
        for (Index i = 0; i < count; ++i) result(i, j) = partial_sums[0](i, j);
      }
    }
  });
  for (Index j = 0; is_symmetric && j < count; ++j) {
    for (Index i = (j / kLaneCount + 1) * kLaneCount; i < count; ++i) result(i, j) = result(j, i);
  }
  return result;
}

Eigen::MatrixXcf compute_gram_matrix(const FieldArray& fields, const Eigen::VectorXcf& weights) {
  return correlate_fields(fields, fields.get_field_count(), weights, conjugate_fields(fields));
}

FieldArray combine_fields(const FieldArray& a, const Eigen::MatrixXcf& c) {
  const Factors factors(c, false);
  FieldArray result(a.get_row_count(), c.cols());
  visit_tiles(a.get_row_count(), c.size(), [&](auto size, Index first) {
    for (Index block = 0; block < result.get_block_count(); ++block) {
      multiply_tile<size()>(a, factors, block, first, [&](Index row, const ComplexBatch& value) {
        store_batch(result.get_block(block)[row], value);
      });
    }
  });
  return result;
}

Eigen::VectorXcf contract_fields(const FieldArray& a, const Eigen::MatrixXcf& c,
                                 const FieldArray& b) {
  const Factors factors(c, &a == &b);
  Eigen::VectorXcf result(a.get_row_count());
  visit_tiles(a.get_row_count(), c.size(), [&](auto size, Index first) {
    std::array<ComplexBatch, size()> sums;
#pragma GCC unroll 8
    for (ComplexBatch& sum : sums) store_batch(sum, broadcast_scalar(0));
    for (Index block = 0; block < factors.values.get_block_count(); ++block) {
      multiply_tile<size()>(a, factors, block, first, [&](Index row, const ComplexBatch& value) {
        sums[row - first] += value * b.get_block(block)[row];
      });
    }
    for (Index i = 0; i < size(); ++i) result[first + i] = sum_lanes(sums[i]);
  });
  return result;
}

Eigen::VectorXcf contract_tensor_fields(const FieldArray& a, const Eigen::MatrixXcf& c,
                                        const FieldArray& b, int component_count) {
  if (component_count == 1) return contract_fields(a, c, b);
  const Factors factors(c, &a == &b);
  const Index pixel_count = a.get_row_count() / component_count;
  const int entry_count = RowWeights::count_entries(component_count);
  Eigen::VectorXcf result(entry_count * pixel_count);
  visit_tiles(pixel_count, component_count * c.size(), [&](auto size, Index first) {
    std::array<std::array<ComplexBatch, size()>, RowWeights::count_entries(3)> sums;
    for (auto& entry : sums) {
      for (ComplexBatch& sum : entry) store_batch(sum, broadcast_scalar(0));
    }
    for (Index block = 0; block < factors.values.get_block_count(); ++block) {
      for (int left = 0; left < component_count; ++left) {
        const Index offset = left * pixel_count + first;
        std::array<ComplexBatch, size()> products;
        multiply_tile<size()>(a, factors, block, offset, [&](Index row, const ComplexBatch& value) {
          store_batch(products[row - offset], value);
        });
        for (int right = 0; right < component_count; ++right) {
          auto& entry = sums[RowWeights::get_entry_index(left, right, component_count)];
          const ComplexBatch* batches = b.get_block(block) + right * pixel_count + first;
          for (Index i = 0; i < size(); ++i) entry[i] += products[i] * batches[i];
        }
      }
    }
    for (int entry = 0; entry < entry_count; ++entry) {
      for (Index i = 0; i < size(); ++i)
        result[entry * pixel_count + first + i] = sum_lanes(sums[entry][i]);
    }
  });
  return result;
}

}  // namespace sparsetomo
