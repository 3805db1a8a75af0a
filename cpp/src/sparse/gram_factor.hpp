// The inverse of the Gram matrix of a changing set of atoms, kept as G^-1 = F F^H.
// F holds the Gram-Schmidt coefficients of an orthonormal basis of the atoms. Unlike a Cholesky
// factor it is applied with no chain of dependent divisions, and need not stay triangular.
#pragma once

#include <xsimd/xsimd.hpp>

#include "sparse/products.hpp"

namespace sparsetomo::sparse {

template <class T>
class GramFactor {
 public:
  using R = Real<T>;

  GramFactor() { grow(); }

  Index size() const { return size_; }
  void clear() { size_ = 0; }

  /// Where the caller writes b, one entry an atom, before `solve`.
  T* right_hand_side() { return right_hand_side_.data(); }
  /// G^-1 b after `solve`, padded with zeros to a whole SIMD vector.
  const T* solution() const { return solution_.data(); }

  /// Solves G v = b and returns b^H v. If b holds the inner products of an atom with the set,
  /// v expresses its projection on the set, and b^H v is that projection's energy.
  R solve() {
    if constexpr (!kIsComplex<T>) {
      constexpr Index kLanes = xsimd::batch<T>::size;
      if (size_ < kLanes) return solve_in_registers<1>();
      if (size_ < 2 * kLanes) return solve_in_registers<2>();
      if (size_ < 3 * kLanes) return solve_in_registers<3>();
      if (size_ < 4 * kLanes) return solve_in_registers<4>();
    }
    return solve_in_memory();
  }

  /// Adds the atom that was last solved for. `pivot` is its energy outside the set's span.
  void append(R pivot) {
    const R scale = 1 / std::sqrt(pivot);
    T* column = columns_[size_];
    for (Index i = 0; i < size_; ++i) columns_[i][size_] = 0;
    for (Index i = 0; i < round_up(size_, kWidth); ++i) column[i] = -scale * solution_[i];
    column[size_++] = scale;
    if (size_ + kWidth >= columns_.count) grow();
  }

  /// Removes an atom of a real set, and moves the last to its index. A reflection of the basis
  /// leaves the atom in the last column alone, which is then dropped.
  void remove(Index position) {
    const Index last = size_ - 1, length = round_up(size_, kWidth);
    T* __restrict normal = work_.data();
    T* __restrict image = solution_.data();
    R energy = 0;
    for (Index i = 0; i < size_; ++i) energy += abs2(normal[i] = columns_[i][position]);
    const R norm = std::copysign(std::sqrt(energy), std::real(normal[last]));
    normal[last] += norm;
    const T scale = R(1) / (norm * normal[last]);
    std::fill_n(image, length, T{});
    for (Index i = 0; i < size_; ++i) add_scaled(scale * normal[i], columns_[i], length, image);
    for (Index i = 0; i < last; ++i) add_scaled(-normal[i], image, length, columns_[i]);
    for (Index i = 0; i < last; ++i) columns_[i][position] = columns_[i][last];
    size_ = last;
  }

 private:
  static constexpr Index kWidth = xsimd::batch<R>::size;

  static void add_scaled(T factor, const T* vector, Index length, T* out) {
    if constexpr (kIsComplex<T>) {
      Products<T>::add_scaled(factor, vector, length, out);
    } else {
      using Lanes = xsimd::batch<T>;
      for (Index i = 0; i < length; i += kWidth) {
        xsimd::fma(Lanes(factor), Lanes::load_aligned(vector + i), Lanes::load_aligned(out + i))
            .store_aligned(out + i);
      }
    }
  }

  // Entries of a column past size_ are stale, so they are masked on the way in and out.
  template <Index kVectors>
  R solve_in_registers() {
    using Lanes = xsimd::batch<T>;
    const auto valid_lanes = Lanes::batch_bool_type::from_mask((1u << size_ % kWidth) - 1);
    Lanes b[kVectors], v[kVectors];
    for (Index u = 0; u < kVectors; ++u) {
      b[u] = Lanes::load_aligned(&right_hand_side_[u * kWidth]);
      v[u] = Lanes(0);
    }
    b[kVectors - 1] = xsimd::select(valid_lanes, b[kVectors - 1], Lanes(0));
    R energy = 0;
    for (Index i = 0; i < size_; ++i) {
      Lanes column[kVectors];
      for (Index u = 0; u < kVectors; ++u)
        column[u] = Lanes::load_aligned(columns_[i] + u * kWidth);
      Lanes products = column[0] * b[0];
      for (Index u = 1; u < kVectors; ++u) products = xsimd::fma(column[u], b[u], products);
      const T weight = xsimd::reduce_add(products);
      energy += weight * weight;
      for (Index u = 0; u < kVectors; ++u) v[u] = xsimd::fma(Lanes(weight), column[u], v[u]);
    }
    v[kVectors - 1] = xsimd::select(valid_lanes, v[kVectors - 1], Lanes(0));
    for (Index u = 0; u < kVectors; ++u) v[u].store_aligned(&solution_[u * kWidth]);
    return energy;
  }

  R solve_in_memory() {
    const Index length = round_up(size_, kWidth);
    std::fill(&right_hand_side_[size_], &right_hand_side_[length], T{});
    Products<T>::dot_rows({columns_.first, size_, length, columns_.stride}, right_hand_side_.data(),
                          work_.data());
    std::fill_n(solution_.data(), length, T{});
    for (Index i = 0; i < size_; ++i) add_scaled(work_[i], columns_[i], length, solution_.data());
    std::fill(&solution_[size_], &solution_[length], T{});
    return Products<T>::compute_energy(work_.data(), size_);
  }

  void grow() {
    const Index capacity = pad_length(3 * columns_.count / 2 + 1);
    Table<T> grown(capacity, capacity);
    for (Index i = 0; i < size_; ++i) std::copy_n(columns_[i], size_, grown[i]);
    columns_ = std::move(grown);
    for (auto* vector : {&right_hand_side_, &solution_, &work_}) vector->resize(capacity);
  }

  Index size_ = 0;
  Table<T> columns_;
  Buffer<T> right_hand_side_, solution_, work_;
};

}  // namespace sparsetomo::sparse
