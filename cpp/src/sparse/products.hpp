// Dense products on rows in memory. Eigen's kernels are compiled here once, for the whole layer.
#pragma once

#include "sparse/scalar.hpp"

namespace sparsetomo::sparse {

/// `count` rows of `length` values, `stride` apart.
template <class T>
struct Rows {
  T* first = nullptr;
  Index count = 0;
  Index length = 0;
  Index stride = 0;

  T* operator[](Index row) const { return first + row * stride; }
  Rows part(Index begin, Index end) const { return {(*this)[begin], end - begin, length, stride}; }
  Rows columns(Index begin, Index end) const { return {first + begin, count, end - begin, stride}; }
  operator Rows<const T>() const { return {first, count, length, stride}; }
};

/// Rows that own their memory, each padded with zeros.
template <class T>
class Table : public Rows<T> {
 public:
  Table() = default;
  Table(Index row_count, Index row_length) { reset(row_count, row_length); }
  Table(Table&&) = default;
  Table& operator=(Table&&) = default;

  void reset(Index row_count, Index row_length) {
    values_.clear();
    this->count = 0;
    grow(row_count, row_length);
  }

  /// Allocates at least this many rows, and keeps those that it has. Rows may move.
  void grow(Index row_count, Index row_length) {
    if (row_count <= this->count) return;
    // A spare cache line keeps rows whose length is a power of two out of each other's cache sets.
    const Index row_stride = pad_length(row_length) + 64 / sizeof(T);
    values_.resize(row_count * row_stride);
    Rows<T>::operator=({values_.data(), row_count, row_length, row_stride});
  }

 private:
  Buffer<T> values_;
};

template <class T>
struct Products {
  /// out = left right^H: the inner product of every pair of rows.
  static void compute_inner_products(Rows<const T> left, Rows<const T> right, Rows<T> out);
  /// out -= left right
  static void subtract_product(Rows<const T> left, Rows<const T> right, Rows<T> out);
  /// out = conj(matrix) vector
  static void dot_rows(Rows<const T> matrix, const T* vector, T* out);
  /// The same, and the squared norm of each row, in one pass.
  static void dot_rows_with_energy(Rows<const T> matrix, const T* vector, T* out,
                                   Real<T>* energies);
  /// out += matrix^H vector. Unless `energies` is null, the same pass does `add_column_energy`.
  static void add_dot_columns(Rows<const T> matrix, const T* vector, T* out, Real<T>* energies);
  /// Adds |entry|^2 of each entry to the sum for its column.
  static void add_column_energy(Rows<const T> matrix, Real<T>* sums);
  /// out += factor vector
  static void add_scaled(T factor, const T* vector, Index length, T* out);
  /// |vector|^2
  static Real<T> compute_energy(const T* vector, Index length);
};

}  // namespace sparsetomo::sparse
