#include "sparse/products.hpp"

#include <Eigen/Core>
#include <xsimd/xsimd.hpp>

namespace sparsetomo::sparse {
namespace {

template <class T, class Plain>
using ConstLike = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;

template <class T>
auto map(Rows<T> rows) {
  using Plain = Eigen::Matrix<std::remove_const_t<T>, -1, -1, Eigen::RowMajor>;
  return Eigen::Map<ConstLike<T, Plain>, 0, Eigen::OuterStride<>>(
      rows.first, rows.count, rows.length, Eigen::OuterStride<>(rows.stride));
}

template <class T>
auto map(T* first, Index length) {
  return Eigen::Map<ConstLike<T, Eigen::VectorX<std::remove_const_t<T>>>>(first, length);
}

/// Complex rows as real ones of twice the length.
template <class T>
Rows<const Real<T>> view_as_real(Rows<const T> rows) {
  return {reinterpret_cast<const Real<T>*>(rows.first), rows.count, 2 * rows.length,
          2 * rows.stride};
}

// The matrix-vector kernels are limited by memory, whose prefetcher follows this many rows well.
constexpr Index kStreamCount = 8;

/// out[i] = matrix[i] . vector for the first kRows rows, and if kWithEnergy their squared norms.
template <Index kRows, bool kWithEnergy, class T>
void dot_real_rows(Rows<const T> matrix, const T* vector, T* out, T* energies) {
  using Lanes = xsimd::batch<T>;
  Lanes sums[kRows], squares[kRows];
  for (Index i = 0; i < kRows; ++i) sums[i] = squares[i] = Lanes(0);
  const Index vector_length = matrix.length - matrix.length % Lanes::size;
  for (Index m = 0; m < vector_length; m += Lanes::size) {
    const Lanes factor = Lanes::load_unaligned(vector + m);
    for (Index i = 0; i < kRows; ++i) {
      const Lanes entry = Lanes::load_unaligned(matrix[i] + m);
      sums[i] = xsimd::fma(entry, factor, sums[i]);
      if constexpr (kWithEnergy) squares[i] = xsimd::fma(entry, entry, squares[i]);
    }
  }
  for (Index i = 0; i < kRows; ++i) {
    T sum = xsimd::reduce_add(sums[i]), energy = xsimd::reduce_add(squares[i]);
    for (Index m = vector_length; m < matrix.length; ++m) {
      sum += matrix[i][m] * vector[m];
      energy += abs2(matrix[i][m]);
    }
    out[i] = sum;
    if constexpr (kWithEnergy) energies[i] = energy;
  }
}

/// out += matrix^H vector for the first kRows rows, and if kWithEnergy their columns' energies.
template <Index kRows, bool kWithEnergy, class T>
void add_scaled_rows(Rows<const T> matrix, const T* __restrict vector, T* __restrict out,
                     Real<T>* __restrict energies) {
  for (Index j = 0; j < matrix.length; ++j) {
    T sum = out[j];
    Real<T> energy = 0;
#pragma GCC unroll 8
    for (Index i = 0; i < kRows; ++i) {
      sum += conjugate(matrix[i][j]) * vector[i];
      energy += abs2(matrix[i][j]);
    }
    out[j] = sum;
    if constexpr (kWithEnergy) energies[j] += energy;
  }
}

template <bool kWithEnergy, class T>
void add_all_scaled_rows(Rows<const T> matrix, const T* vector, T* out, Real<T>* energies) {
  Index i = 0;
  for (; i + kStreamCount <= matrix.count; i += kStreamCount) {
    add_scaled_rows<kStreamCount, kWithEnergy>(matrix.part(i, matrix.count), vector + i, out,
                                               energies);
  }
  for (; i < matrix.count; ++i) {
    add_scaled_rows<1, kWithEnergy>(matrix.part(i, i + 1), vector + i, out, energies);
  }
}

template <Index kRows, bool kWithEnergy, class T>
void dot_all_real_rows(Rows<const T> matrix, const T* vector, T* out, T* energies) {
  Index i = 0;
  for (; i + kRows <= matrix.count; i += kRows) {
    dot_real_rows<kRows, kWithEnergy>(matrix.part(i, i + kRows), vector, out + i, energies + i);
  }
  if constexpr (kRows > 1) {
    dot_all_real_rows<kRows / 2, kWithEnergy>(matrix.part(i, matrix.count), vector, out + i,
                                              energies + i);
  }
}

}  // namespace

// Complex matrix products are real ones of the same operation count, which halves the compile time.
template <class T>
void Products<T>::compute_inner_products(Rows<const T> left, Rows<const T> right, Rows<T> out) {
  if constexpr (kIsComplex<T>) {
    // The imaginary part of l r^H is the real part of (-i l) r^H.
    Table<T> stacked(2 * left.count, left.length);
    for (Index i = 0; i < left.count; ++i) {
      std::copy_n(left[i], left.length, stacked[2 * i]);
      std::transform(left[i], left[i] + left.length, stacked[2 * i + 1],
                     [](T value) { return T(value.imag(), -value.real()); });
    }
    Table<Real<T>> parts(stacked.count, right.count);
    Products<Real<T>>::compute_inner_products(view_as_real<T>(stacked), view_as_real(right), parts);
    for (Index i = 0; i < left.count; ++i) {
      for (Index j = 0; j < right.count; ++j) out[i][j] = {parts[2 * i][j], parts[2 * i + 1][j]};
    }
  } else {
    map(out).noalias() = map(left) * map(right).transpose();
  }
}

template <class T>
void Products<T>::subtract_product(Rows<const T> left, Rows<const T> right, Rows<T> out) {
  if constexpr (kIsComplex<T>) {
    Table<Real<T>> parts(2 * left.count, left.length);
    for (Index i = 0; i < left.count; ++i) {
      for (Index k = 0; k < left.length; ++k) {
        parts[2 * i][k] = left[i][k].real();
        parts[2 * i + 1][k] = left[i][k].imag();
      }
    }
    Table<Real<T>> negated(parts.count, 2 * right.length);
    Products<Real<T>>::subtract_product(parts, view_as_real(right), negated);
    for (Index i = 0; i < left.count; ++i) {
      const Real<T>*by_real = negated[2 * i], *by_imag = negated[2 * i + 1];
      for (Index j = 0; j < right.length; ++j) {
        out[i][j] += T(by_real[2 * j] - by_imag[2 * j + 1], by_real[2 * j + 1] + by_imag[2 * j]);
      }
    }
  } else {
    map(out).noalias() -= map(left) * map(right);
  }
}

template <class T>
void Products<T>::dot_rows(Rows<const T> matrix, const T* vector, T* out) {
  if constexpr (kIsComplex<T>) {
    map(out, matrix.count).noalias() = map(matrix).conjugate() * map(vector, matrix.length);
  } else {
    dot_all_real_rows<kStreamCount, false>(matrix, vector, out, out);
  }
}

template <class T>
void Products<T>::dot_rows_with_energy(Rows<const T> matrix, const T* vector, T* out,
                                       Real<T>* energies) {
  if constexpr (kIsComplex<T>) {
    dot_rows(matrix, vector, out);
    for (Index i = 0; i < matrix.count; ++i) energies[i] = compute_energy(matrix[i], matrix.length);
  } else {
    dot_all_real_rows<kStreamCount / 2, true>(matrix, vector, out, energies);
  }
}

template <class T>
void Products<T>::add_dot_columns(Rows<const T> matrix, const T* vector, T* out,
                                  Real<T>* energies) {
  if (energies) return add_all_scaled_rows<true>(matrix, vector, out, energies);
  add_all_scaled_rows<false>(matrix, vector, out, energies);
}

template <class T>
void Products<T>::add_column_energy(Rows<const T> matrix, Real<T>* sums) {
  for (Index i = 0; i < matrix.count; ++i) {
    map(sums, matrix.length) += map(matrix[i], matrix.length).cwiseAbs2();
  }
}

template <class T>
void Products<T>::add_scaled(T factor, const T* vector, Index length, T* out) {
  map(out, length) += factor * map(vector, length);
}

template <class T>
Real<T> Products<T>::compute_energy(const T* vector, Index length) {
  return map(reinterpret_cast<const Real<T>*>(vector), kIsComplex<T> ? 2 * length : length)
      .squaredNorm();
}

#define INSTANTIATE(T) template struct Products<T>;
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo::sparse
