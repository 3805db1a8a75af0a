// Register-tiled products for two cases in which Eigen spends a third of its time on packing:
// many small blocks of signals against one small dictionary, and a few atoms scattered in memory.
#pragma once

#include <span>
#include <xsimd/xsimd.hpp>

#include "kernels/simd_extensions.hpp"
#include "sparse/products.hpp"

namespace sparsetomo::sparse {

/// A tile is this many by 6 SIMD vectors: 24 sums where there are 32 registers, else 12.
constexpr Index kTileWidth = xsimd::default_arch::alignment() == 64 ? 4 : 2;
constexpr Index kTileHeight = 6;

/// A panel holds this many atoms, entry by entry.
template <class T>
constexpr Index kPanelAtoms = kTileWidth * xsimd::batch<Real<T>>::size;

/// Correlates the first kSignals real signals with a panel.
template <Index kSignals, class T>
void correlate_tile(Rows<const T> signals, const T* panel, Rows<T> out) {
  using Lanes = xsimd::batch<T>;
  Lanes sums[kSignals * kTileWidth];
#pragma GCC unroll 24
  for (Index n = 0; n < kSignals * kTileWidth; ++n) sums[n] = Lanes(0);
  for (Index m = 0; m < signals.length; ++m, panel += kPanelAtoms<T>) {
#pragma GCC unroll 24
    for (Index n = 0; n < kSignals * kTileWidth; ++n) {
      const Lanes atoms = Lanes::load_aligned(panel + n % kTileWidth * Lanes::size);
      sums[n] = xsimd::fma(Lanes(signals[n / kTileWidth][m]), atoms, sums[n]);
    }
  }
#pragma GCC unroll 24
  for (Index n = 0; n < kSignals * kTileWidth; ++n) {
    sums[n].store_aligned(out[n / kTileWidth] + n % kTileWidth * Lanes::size);
  }
}

/// out[i][j] = left_i . right_j, for at most kTileWidth left and kTileHeight right real vectors.
template <class T>
void compute_inner_product_tile(std::span<const T* const> left, std::span<const T* const> right,
                                Index length, Rows<T> out) {
  using R = Real<T>;
  using Lanes = xsimd::batch<R>;
  // A short tile repeats its last vector, and that result is not stored.
  const R *lefts[kTileWidth], *rights[kTileHeight];
  for (Index i = 0; i < kTileWidth; ++i) lefts[i] = left[std::min(i, std::ssize(left) - 1)];
  for (Index j = 0; j < kTileHeight; ++j) rights[j] = right[std::min(j, std::ssize(right) - 1)];
  Lanes sums[kTileWidth * kTileHeight];
#pragma GCC unroll 24
  for (Lanes& sum : sums) sum = Lanes(0);
  const Index vector_length = length - length % Lanes::size;
  for (Index m = 0; m < vector_length; m += Lanes::size) {
    Lanes columns[kTileWidth];
#pragma GCC unroll 4
    for (Index i = 0; i < kTileWidth; ++i) {
      columns[i] = pin_to_register(Lanes::load_unaligned(lefts[i] + m));
    }
#pragma GCC unroll 6
    for (Index j = 0; j < kTileHeight; ++j) {
      const Lanes row = pin_to_register(Lanes::load_unaligned(rights[j] + m));
#pragma GCC unroll 4
      for (Index i = 0; i < kTileWidth; ++i) {
        sums[j * kTileWidth + i] = xsimd::fma(columns[i], row, sums[j * kTileWidth + i]);
      }
    }
  }
  R totals[kTileWidth * kTileHeight];
#pragma GCC unroll 24
  for (Index n = 0; n < kTileWidth * kTileHeight; ++n) totals[n] = xsimd::reduce_add(sums[n]);
  for (Index i = 0; i < std::ssize(left); ++i) {
    for (Index j = 0; j < std::ssize(right); ++j) {
      out[i][j] = totals[j * kTileWidth + i];
      for (Index m = vector_length; m < length; ++m) out[i][j] += lefts[i][m] * rights[j][m];
    }
  }
}

}  // namespace sparsetomo::sparse
