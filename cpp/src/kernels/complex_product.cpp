// The product of complex matrices. Those of an antenna basis are too small for Eigen's packing to
// pay, and its complex kernel loads an operand for every multiply-add.
#include <algorithm>
#include <array>

#include "kernels/dense.hpp"
#include "kernels/field_array.hpp"
#include "kernels/simd_extensions.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

constexpr Index kPanelRowCount = kLaneCount;  // two batches of interleaved complex numbers
constexpr Index kPanelColumnCount = 3;
constexpr Index kPanelDepth = 128;

/// Adds the first `row_count` rows of A B to `out`, for a contiguous panel A and `ColumnCount`
/// columns of B.
template <Index ColumnCount>
void multiply_panel(const Complex32* a, const Complex32* b, Index b_stride, Index depth,
                    Complex32* out, Index out_stride, Index row_count) {
  // (column, the real or the imaginary part of B, batch of rows)
  std::array<RealBatch, 4 * ColumnCount> sums;
#pragma GCC unroll 12
  for (RealBatch& sum : sums) sum = RealBatch(0.f);
  for (Index k = 0; k < depth; ++k, a += kPanelRowCount) {
    const auto* rows = reinterpret_cast<const float*>(a);
    const RealBatch low = pin_to_register(RealBatch::load_unaligned(rows));
    const RealBatch high = pin_to_register(RealBatch::load_unaligned(rows + kLaneCount));
#pragma GCC unroll 6
    for (Index i = 0; i < 2 * ColumnCount; ++i) {
      const RealBatch factor(reinterpret_cast<const float*>(b + i / 2 * b_stride + k)[i % 2]);
      sums[2 * i] = xsimd::fma(low, factor, sums[2 * i]);
      sums[2 * i + 1] = xsimd::fma(high, factor, sums[2 * i + 1]);
    }
  }
#pragma GCC unroll 3
  for (Index j = 0; j < ColumnCount; ++j) {
    Eigen::Array<Complex32, kPanelRowCount, 1> by_real, by_imaginary;
#pragma GCC unroll 2
    for (Index half = 0; half < 2; ++half) {
      sums[4 * j + half].store_unaligned(reinterpret_cast<float*>(by_real.data()) +
                                         half * kLaneCount);
      sums[4 * j + 2 + half].store_unaligned(reinterpret_cast<float*>(by_imaginary.data()) +
                                             half * kLaneCount);
    }
    by_real += Complex32(0, 1) * by_imaginary;
    if (row_count == kPanelRowCount) {
      decltype(by_real)::Map(out + j * out_stride) += by_real;
    } else {
      for (Index i = 0; i < row_count; ++i) out[j * out_stride + i] += by_real[i];
    }
  }
}

}  // namespace

Eigen::MatrixXcf multiply_matrices(const Eigen::MatrixXcf& a, const Eigen::MatrixXcf& b) {
  constexpr Index kMinProductsPerTask = 100'000;
  Eigen::MatrixXcf product = Eigen::MatrixXcf::Zero(a.rows(), b.cols());
  if (product.size() == 0) return product;
  const Index grain = kPanelRowCount * (kMinProductsPerTask / (kPanelRowCount * b.size() + 1) + 1);
  parallel_ranges(a.rows(), grain, [&](Index begin, Index end) {
    // A contiguous copy, padded with zeros where the rows end.
    alignas(64) float storage[2 * kPanelRowCount * kPanelDepth];
    Complex32* const panel = reinterpret_cast<Complex32*>(storage);
    for (Index k = 0; k < a.cols(); k += kPanelDepth) {
      const Index depth = std::min(kPanelDepth, a.cols() - k);
      for (Index row = begin; row < end; row += kPanelRowCount) {
        const Index row_count = std::min(kPanelRowCount, end - row);
        auto copy = Eigen::Matrix<Complex32, kPanelRowCount, Eigen::Dynamic>::Map(
            panel, kPanelRowCount, depth);
        if (row_count == kPanelRowCount) {
          copy = a.block<kPanelRowCount, Eigen::Dynamic>(row, k, kPanelRowCount, depth);
        } else {
          copy.setZero().topRows(row_count) = a.block(row, k, row_count, depth);
        }
        for (Index j = 0; j < b.cols(); j += kPanelColumnCount) {
          const auto kernel = b.cols() - j == 1   ? multiply_panel<1>
                              : b.cols() - j == 2 ? multiply_panel<2>
                                                  : multiply_panel<kPanelColumnCount>;
          kernel(panel, &b(k, j), b.rows(), depth, &product(row, j), a.rows(), row_count);
        }
      }
    }
  });
  return product;
}

}  // namespace sparsetomo
