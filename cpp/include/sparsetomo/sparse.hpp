// Sparse coding and dictionary learning. T is float, double or std::complex of either, and is
// named in the call: fista<double>(dictionary, signals, 0.1).dense().
// A dictionary has one atom a column. Signals, samples and codes are one a row.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

/// A dense matrix that is read in place. It must outlive the view.
template <class T>
struct MatrixView {
  const T* values = nullptr;
  Index rows = 0;
  Index cols = 0;
  /// Whether columns, not rows, are contiguous.
  bool column_order = false;

  MatrixView() = default;
  MatrixView(const T* first, Index row_count, Index column_count, bool by_column = false)
      : values(first), rows(row_count), cols(column_count), column_order(by_column) {}
  MatrixView(const Matrix<T>& matrix) : MatrixView(matrix.values.data(), matrix.rows, matrix.cols) {
    if (std::ssize(matrix.values) != rows * cols) {
      throw std::invalid_argument("a matrix must hold rows x cols values");
    }
  }
  /// One row.
  MatrixView(const std::vector<T>& row) : MatrixView(row.data(), 1, std::ssize(row)) {}

  const T& operator()(Index row, Index col) const {
    return values[column_order ? col * rows + row : row * cols + col];
  }
};

/// A matrix A known by its products. They are called on the calling thread only.
template <class T>
struct Operator {
  Index rows = 0;
  Index cols = 0;
  /// signal = A code
  std::function<void(const T* code, T* signal)> apply;
  /// code = A^H signal
  std::function<void(const T* signal, T* code)> adjoint;
  /// The norm of each column. If empty, they are measured through `adjoint`.
  std::vector<double> atom_norms = {};
};

template <class T>
using Dictionary = std::variant<MatrixView<T>, Operator<T>>;

/// One sparse code a signal, as compressed sparse rows.
template <class T>
struct Codes {
  Index atom_count = 0;
  /// Signal i owns entries starts[i] to starts[i + 1] of `atoms` and `values`, in any order.
  std::vector<Index> starts = {0};
  std::vector<std::int32_t> atoms;
  std::vector<T> values;
  /// How many signals did not meet the stopping rule.
  Index unconverged = 0;

  Matrix<T> dense() const {
    Matrix<T> codes(std::ssize(starts) - 1, atom_count);
    for (Index i = 0; i < codes.rows; ++i) {
      for (Index k = starts[i]; k < starts[i + 1]; ++k) codes(i, atoms[k]) = values[k];
    }
    return codes;
  }
};

struct SolveOptions {
  /// Keep every coefficient at or above zero. For real data only.
  bool nonnegative = false;
  /// Stop when the optimality conditions hold to this fraction of the penalty, or to rounding
  /// error.
  double tolerance = 1e-6;
  Index max_iterations = 20000;
};

/// Minimises 0.5 |y - A s|^2 + penalty |s|_1 by FISTA with restarts (Beck and Teboulle 2009).
template <class T>
SPARSETOMO_API Codes<T> fista(const Dictionary<T>& dictionary, MatrixView<T> signals,
                              double penalty, const SolveOptions& options = {},
                              const Hooks& hooks = {});

/// The same problem by the fastest solver: an exact active-set method for a real matrix.
template <class T>
SPARSETOMO_API Codes<T> lasso(const Dictionary<T>& dictionary, MatrixView<T> signals,
                              double penalty, const SolveOptions& options = {},
                              const Hooks& hooks = {});

/// The least |s|_1 with |y - A s| <= noise. The bound is met to `tolerance` times |y|.
template <class T>
SPARSETOMO_API Codes<T> basis_pursuit(const Dictionary<T>& dictionary, MatrixView<T> signals,
                                      double noise = 0, const SolveOptions& options = {},
                                      const Hooks& hooks = {});

/// Give `nonzeros`, `tolerance` or both: the first that is reached ends the search.
struct GreedyOptions {
  /// The most atoms in a code.
  std::optional<Index> nonzeros = {};
  /// The residual norm |y - A s| that is small enough.
  std::optional<double> tolerance = {};
  /// Keep every coefficient at or above zero. For real data only.
  bool nonnegative = false;
  /// For omp: choose the atom that leaves the least residual after refitting, as SPAMS does.
  bool order_recursive = false;
};

/// Orthogonal matching pursuit: adds the atom at the least angle to the residual, and refits.
template <class T>
SPARSETOMO_API Codes<T> omp(const Dictionary<T>& dictionary, MatrixView<T> signals,
                            const GreedyOptions& options, const Hooks& hooks = {});

/// Compressive sampling matching pursuit (Needell and Tropp 2009), which can remove a wrongly
/// selected atom.
template <class T>
SPARSETOMO_API Codes<T> cosamp(const Dictionary<T>& dictionary, MatrixView<T> signals,
                               const GreedyOptions& options, const Hooks& hooks = {});

struct LearnOptions {
  Index atoms = 256;
  /// The l1 weight, in the units of the samples. By default 0.15 times their RMS norm.
  std::optional<double> penalty = {};
  /// Passes over a matrix of samples. A stream is read once.
  Index epochs = 1;
  /// Samples coded between updates of the atoms; 0 chooses.
  Index batch = 0;
  std::uint64_t seed = 0;
  /// Keep the samples' coefficients at or above zero. For real data only.
  bool nonnegative = false;
};

/// Samples that are made or read as they are needed.
template <class T>
struct SampleStream {
  /// Returns some more samples, and an empty matrix at the end. Called on the calling thread.
  std::function<Matrix<T>()> next;
  /// How many samples to expect, for progress reports; 0 if unknown.
  Index count = 0;
};

/// Online dictionary learning (Mairal, Bach, Ponce and Sapiro 2009): unit atoms that minimise the
/// mean lasso objective of the samples. Where `known` is given and zero, an entry is missing.
template <class T>
SPARSETOMO_API Matrix<T> learn_dictionary(MatrixView<T> samples, const LearnOptions& options = {},
                                          MatrixView<std::uint8_t> known = {},
                                          const Hooks& hooks = {});

/// The same from a stream, which should come in random order. Memory does not grow with it.
template <class T>
SPARSETOMO_API Matrix<T> learn_dictionary(const SampleStream<T>& samples,
                                          const LearnOptions& options = {},
                                          const Hooks& hooks = {});

}  // namespace sparsetomo
