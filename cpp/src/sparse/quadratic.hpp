#pragma once

#include "sparse/fista.hpp"
#include "sparse/products.hpp"

namespace sparsetomo::sparse {

/// The smooth part of a lasso, for G = A^H A and c = A^H y. Give `gram` and `start`, or else
/// `correlate`. With `correlate` alone there is no working set, and FISTA runs on all atoms.
template <class T>
struct Quadratic {
  /// |y|, which sets the level of rounding error; 0 if unknown.
  double signal_norm = 0;
  /// All of G from a Table, with gram[i][j] = a_j^H a_i; and c, padded and aligned likewise.
  Rows<const T> gram = {};
  const T* start = nullptr;
  /// Writes c - G code for every atom.
  std::function<void(const Code<T>& code, T* correlations)> correlate = {};
  /// Writes out[i][j] = G(atoms[j], atoms[first + i]) for the atoms from `first` on; entries with
  /// j > first + i may be left out. During one solve `atoms` only grows, or starts again with
  /// `first` = 0, so earlier work can be kept.
  std::function<void(std::span<const std::int32_t> atoms, Index first, Rows<T> out)> gram_rows = {};
};

}  // namespace sparsetomo::sparse
