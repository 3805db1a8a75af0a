#pragma once

#include "kernels/field_array.hpp"

namespace sparsetomo {

// Member by member, since GCC copies a whole batch through general registers.
[[gnu::always_inline]] inline ComplexBatch load_batch(const ComplexBatch& value) {
  const auto* parts = reinterpret_cast<const float*>(&value);
  return {RealBatch::load_aligned(parts), RealBatch::load_aligned(parts + kLaneCount)};
}
[[gnu::always_inline]] inline void store_batch(ComplexBatch& target, const ComplexBatch& value) {
  auto* parts = reinterpret_cast<float*>(&target);
  value.real().store_aligned(parts);
  value.imag().store_aligned(parts + kLaneCount);
}

/// value factor, or value conj(factor).
template <bool IsConjugate = false>
[[gnu::always_inline]] inline ComplexBatch multiply_batch(const ComplexBatch& value,
                                                          const Complex32& factor) {
  const auto* parts = reinterpret_cast<const float*>(&factor);
  const RealBatch re(parts[0]), im(parts[1]);
  if constexpr (IsConjugate) {
    return {xsimd::fma(value.imag(), im, value.real() * re),
            xsimd::fnma(value.real(), im, value.imag() * re)};
  }
  return {xsimd::fnma(value.imag(), im, value.real() * re),
          xsimd::fma(value.real(), im, value.imag() * re)};
}

[[gnu::always_inline]] inline ComplexBatch scale_batch(float factor, const ComplexBatch& value) {
  return {factor * value.real(), factor * value.imag()};
}

}  // namespace sparsetomo
