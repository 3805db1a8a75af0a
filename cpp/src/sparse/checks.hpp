// Input checks that the sparse solvers share.
#pragma once

#include <cmath>

#include "runtime/require.hpp"
#include "sparse/scalar.hpp"
#include "sparsetomo/sparse.hpp"

namespace sparsetomo::sparse {

/// Solvers square and divide norms, so those must stay between 1 / kRange and kRange.
template <class T>
constexpr double kMaxNorm = sizeof(Real<T>) == 4 ? 1e12 : 1e70;

inline void check_nonnegative(double value, std::string_view name) {
  require(value >= 0 && std::isfinite(value), name, " must be finite and at least 0, not ", value);
}

template <class T>
void check_sign_constraint(bool nonnegative) {
  require(!(nonnegative && kIsComplex<T>), "nonnegative has no meaning for complex data");
}

template <class T>
void check_options(const SolveOptions& options) {
  check_sign_constraint<T>(options.nonnegative);
  require(options.tolerance >= 0 && options.tolerance < 1,
          "tolerance must be at least 0 and under 1, not ", options.tolerance);
  require(options.max_iterations >= 1, "max_iterations must be at least 1, not ",
          options.max_iterations);
}

template <class T>
void check_options(const GreedyOptions& options) {
  check_sign_constraint<T>(options.nonnegative);
  require(!(options.nonnegative && options.order_recursive),
          "nonnegative and order_recursive cannot be combined");
  require(options.nonzeros || options.tolerance, "give nonzeros, tolerance or both");
  require(options.nonzeros.value_or(1) >= 1, "nonzeros must be at least 1, not ",
          options.nonzeros.value_or(1));
  check_nonnegative(options.tolerance.value_or(0), "tolerance");
}

/// Rejects a squared norm that shows NaN, infinity or values near overflow.
template <class T>
void check_energy(double energy, const char* name) {
  require(energy <= kMaxNorm<T> * kMaxNorm<T>, name,
          " must be finite, with no NaN, and of norm under ", kMaxNorm<T>);
}

/// Rejects a matrix that is not zero, yet so small throughout that its squares would underflow.
template <class T>
void check_no_underflow(MatrixView<T> matrix, const char* name) {
  bool zero = true;
  for (Index i = 0; i < matrix.rows * matrix.cols; ++i) {
    if (!(magnitude(matrix.values[i]) * kMaxNorm<T> < 1)) return;
    zero = zero && matrix.values[i] == T{};
  }
  require(zero, "every value in ", name, " is under ", 1 / kMaxNorm<T>, ": rescale them");
}

template <class T>
void check_signals(MatrixView<T> signals, Index atom_length) {
  require(signals.cols == atom_length, "signals have length ", signals.cols,
          ", but the atoms of dictionary have length ", atom_length,
          " (atoms are columns, and signals are rows)");
  require(signals.rows > 0, "signals is empty");
  check_no_underflow(signals, "signals");
}

}  // namespace sparsetomo::sparse
