// Traits and helpers that are generic over the four scalar types of the sparse solvers.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <limits>
#include <new>
#include <vector>

#include "sparsetomo/core.hpp"

#define SPARSETOMO_FOR_EACH_SCALAR(APPLY) \
  APPLY(float) APPLY(double) APPLY(std::complex<float>) APPLY(std::complex<double>)

namespace sparsetomo::sparse {

template <class T>
using Real = decltype(std::abs(T{}));

template <class T>
constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

/// The relative error allowed for in a computed correlation or Gram entry.
template <class T>
constexpr Real<T> kRoundingError = 8 * std::numeric_limits<Real<T>>::epsilon();

template <class T>
T conjugate(T value) {
  if constexpr (kIsComplex<T>) return std::conj(value);
  return value;
}

template <class T>
Real<T> abs2(T value) {
  if constexpr (kIsComplex<T>) return value.real() * value.real() + value.imag() * value.imag();
  return std::real(value) * std::real(value);
}

/// |value|, without the slow guard against overflow that std::abs has for complex numbers.
template <class T>
Real<T> magnitude(T value) {
  return kIsComplex<T> ? std::sqrt(abs2(value)) : std::abs(std::real(value));
}

/// |correlation|, or its signed value if coefficients must be nonnegative.
template <class T>
Real<T> get_constrained_magnitude(T correlation, bool nonnegative) {
  return nonnegative ? std::real(correlation) : magnitude(correlation);
}

/// The power of two that brings the largest entry near 1; or 1 if all are zero or one is infinite.
template <class T>
Real<T> find_normalizing_scale(const T* values, Index length) {
  Real<T> largest = 0;
  for (Index m = 0; m < length; ++m) {
    largest = std::max({largest, std::abs(std::real(values[m])), std::abs(std::imag(values[m]))});
  }
  if (largest == 0 || !std::isfinite(largest)) return 1;
  return std::ldexp(Real<T>(1),
                    -std::ilogb(std::max(largest, std::numeric_limits<Real<T>>::min())));
}

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  CacheLineAllocator() = default;
  template <class U>
  CacheLineAllocator(const CacheLineAllocator<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(operator new(count * sizeof(T), kLine)); }
  void deallocate(T* values, std::size_t) { operator delete(values, kLine); }
  bool operator==(const CacheLineAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, CacheLineAllocator<T>>;

constexpr Index round_up(Index count, Index multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// The length to which rows are padded with zeros, so that SIMD loops need no remainder.
constexpr Index pad_length(Index count) { return round_up(count, 64); }

/// One sparse code.
template <class T>
struct Code {
  std::vector<std::int32_t> atoms;
  std::vector<T> values;

  Index size() const { return std::ssize(atoms); }
  void clear() {
    atoms.clear();
    values.clear();
  }
  /// Takes the non-zeros of dense[0, count).
  void assign(const T* dense, Index count) {
    // Every position is written and only some are kept: a branch here would be unpredictable.
    atoms.resize(count);
    Index kept = 0;
    for (std::int32_t j = 0; j < count; ++j) {
      atoms[kept] = j;
      kept += std::abs(std::real(dense[j])) + std::abs(std::imag(dense[j])) != 0;
    }
    atoms.resize(kept);
    values.resize(kept);
    for (Index k = 0; k < kept; ++k) values[k] = dense[atoms[k]];
  }
  void expand(T* dense, Index count) const {
    std::fill_n(dense, count, T{});
    for (Index k = 0; k < size(); ++k) dense[atoms[k]] = values[k];
  }
};

}  // namespace sparsetomo::sparse
