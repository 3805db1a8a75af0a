// What every other public header builds on: a dense array, and control over a running call.
// Bad input throws std::invalid_argument, with a message that names the argument.
#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string_view>
#include <vector>

#define SPARSETOMO_API __attribute__((visibility("default")))

namespace sparsetomo {

using Index = std::ptrdiff_t;
using Complex = std::complex<double>;

/// A dense matrix or image in row order.
template <class T>
struct Matrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<T> values;

  Matrix() = default;
  Matrix(Index row_count, Index column_count, T fill = T{})
      : rows(row_count), cols(column_count), values(row_count * column_count, fill) {}

  T& operator()(Index row, Index col) { return values[row * cols + col]; }
  const T& operator()(Index row, Index col) const { return values[row * cols + col]; }
  bool empty() const { return values.empty(); }
};

/// Control over one call. Both callbacks run on the calling thread only.
struct Hooks {
  /// Threads to use; 0 takes OpenMP's default (every core, or OMP_NUM_THREADS).
  int threads = 0;
  /// Told that `done` of `total` steps of a stage are finished.
  std::function<void(std::string_view stage, Index done, Index total)> progress;
  /// Polled about 20 times a second. Returning true makes the call throw Cancelled.
  std::function<bool()> cancelled;
};

/// Thrown by a call that Hooks::cancelled stopped.
struct SPARSETOMO_API Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

/// Threads that a call uses by default; always 1 in a build without OpenMP.
SPARSETOMO_API int default_threads();
SPARSETOMO_API bool built_with_openmp();

}  // namespace sparsetomo
