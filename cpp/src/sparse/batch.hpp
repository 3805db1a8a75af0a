// Codes many signals in parallel, in blocks whose correlations are one matrix product.
#pragma once

#include <memory>

#include "sparse/atoms.hpp"

namespace sparsetomo::sparse {

template <class T>
struct Signal {
  Index row;
  const T* values;
  Real<T> norm;
  /// A^H y, padded and aligned, if there is a GramTable; else null.
  const T* correlations;
  /// The factor by which the caller's signal was multiplied, so that no square of it overflows or
  /// underflows. A coder multiplies its penalty or tolerance by the same.
  double scale = 1;
};

/// Codes one signal after another on one thread.
template <class T>
struct Coder {
  virtual ~Coder() = default;
  /// Fills the empty `code`, and returns whether it met the stopping rule.
  virtual bool encode(const Signal<T>& signal, Code<T>& code) = 0;
  /// The same for several signals, which a coder may interleave. Returns how many met the rule.
  virtual Index encode_block(std::span<const Signal<T>> signals, Code<T>* codes) {
    Index converged_count = 0;
    for (const Signal<T>& signal : signals) converged_count += encode(signal, *codes++);
    return converged_count;
  }
};

template <class T>
struct BatchEncoder {
  Index atom_count;
  /// Where the signals' correlations come from, if they are required.
  const GramTable<T>* table;
  /// Called once on each thread.
  std::function<std::unique_ptr<Coder<T>>()> make_coder;
  bool parallel = true;
  bool report = true;
  /// Signals that a coder is given at once if there is no `table`.
  Index residual_block_size = 1;

  Codes<T> encode(MatrixView<T> signals) const;
};

/// Codes the signals. make_coder(table) is given the Gram matrix where that is
/// cheaper than `products_per_signal` products with the dictionary, and otherwise null.
template <class T>
Codes<T> encode_signals(
    const Atoms<T>& atoms, MatrixView<T> signals, double products_per_signal,
    const std::function<std::unique_ptr<Coder<T>>(const GramTable<T>* table)>& make_coder);

}  // namespace sparsetomo::sparse
