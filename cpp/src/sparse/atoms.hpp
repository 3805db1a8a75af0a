// The two ways in which solvers see a dictionary: through its products, or its Gram matrix.
#pragma once

#include <atomic>
#include <span>

#include "sparse/products.hpp"
#include "sparsetomo/sparse.hpp"

namespace sparsetomo::sparse {

/// A checked dictionary, matrix or operator, with the norms of its atoms.
template <class T>
class Atoms {
 public:
  /// An operator's norms are measured from at most `probe_count` products, exactly if it has no
  /// more rows than that. If `signals` is one signal, the pass over a matrix that measures the
  /// norms also correlates it, and `correlate` caches the result.
  explicit Atoms(const Dictionary<T>& dictionary, Index probe_count = 1024,
                 MatrixView<T> signals = {});

  Index length() const { return length_; }
  Index count() const { return count_; }
  bool is_matrix() const { return !operator_; }
  std::span<const Real<T>> norms() const { return norms_; }

  /// out = A^H signal
  void correlate(const T* signal, T* out) const;
  /// The same for each row of `signals`.
  void correlate_block(Rows<const T> signals, Rows<T> out) const;
  /// out = signal - A code
  void compute_residual(const T* signal, const Code<T>& code, T* out) const;
  /// Copies the chosen atoms to the rows of `out`.
  void gather_atoms(std::span<const std::int32_t> selected, Rows<T> out) const;

  /// The atom in the input matrix, if it is contiguous there; else null.
  const T* get_contiguous_atom(Index atom) const {
    return is_column_major_ ? stored_[atom] : nullptr;
  }

  /// The matrix, if `is_matrix()`.
  MatrixView<T> get_matrix() const { return {stored_.first, length_, count_, is_column_major_}; }
  /// Whether a matrix has an atom that is not zero, with a norm outside [1e-6, 1e6].
  bool has_extreme_norms() const;

  /// Whether there is a matrix, and its Gram matrix is within the memory limit.
  bool can_store_gram() const;
  /// Whether the Gram matrix fits, and costs less than this many products with the dictionary.
  bool is_gram_worthwhile(double products) const;

 private:
  void visit_atom_ranges(const std::function<void(Index, Index)>& task) const;
  /// For a range of atoms, A^H signal and the squared norms; either may be left out as null.
  void correlate_range(const T* signal, Index begin, Index end, T* out, Real<T>* energies) const;
  void compute_matrix_norms();
  void estimate_operator_norms(Index probe_count);

  const Operator<T>* operator_;
  // The matrix in its memory layout: one atom a row if is_column_major_, else one atom a column.
  Rows<const T> stored_;
  bool is_column_major_ = false;
  Index length_ = 0;
  Index count_ = 0;
  std::vector<Real<T>> norms_;
  const T* first_signal_ = nullptr;
  std::vector<T> first_correlations_;
  mutable std::atomic<unsigned> pass_count_ = 0;
};

/// Atoms, one a row, and their inner products.
template <class T>
struct GramTable {
  Table<T> atoms;
  /// gram[i][j] = a_j^H a_i
  Table<T> gram;
  std::vector<Real<T>> norms;

  GramTable() = default;
  /// Of the chosen atoms, or of all.
  GramTable(const Atoms<T>& source, std::span<const std::int32_t> selected);
  explicit GramTable(const Atoms<T>& source);

  /// Computes `gram` and `norms` from `atoms`.
  void update();
  /// Writes A^H y for each signal y to padded rows.
  void correlate(Rows<const T> signals, Rows<T> out) const;

 private:
  // A small real dictionary again, in the order in which `correlate` reads it.
  Buffer<T> panels_;
};

}  // namespace sparsetomo::sparse
