// DFTs of a few batches, held in registers.
#pragma once

#include <array>
#include <numbers>

#include "kernels/batch_arithmetic.hpp"

namespace sparsetomo {

/// a - i b and a + i b for the forward transform, and the reverse for the backward one.
template <bool IsForward>
[[gnu::always_inline]] inline void add_rotated(ComplexBatch a, ComplexBatch b, ComplexBatch& first,
                                               ComplexBatch& second) {
  const ComplexBatch minus(a.real() + b.imag(), a.imag() - b.real());
  const ComplexBatch plus(a.real() - b.imag(), a.imag() + b.real());
  if constexpr (IsForward) {
    first = minus, second = plus;
  } else {
    first = plus, second = minus;
  }
}

/// The unnormalized DFT of 2, 3, 4, 5, 6 or 8 values, in natural order.
template <bool IsForward, std::size_t Radix>
[[gnu::always_inline]] inline void apply_butterfly(std::array<ComplexBatch, Radix>& x) {
  if constexpr (Radix == 2) {
    x = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (Radix == 3) {
    const ComplexBatch sum = x[1] + x[2];
    add_rotated<IsForward>(x[0] - scale_batch(0.5f, sum),
                           scale_batch(std::numbers::sqrt3_v<float> / 2, x[1] - x[2]), x[1], x[2]);
    x[0] += sum;
  } else if constexpr (Radix == 4) {
    const ComplexBatch even = x[0] + x[2], odd = x[1] + x[3];
    add_rotated<IsForward>(x[0] - x[2], x[1] - x[3], x[1], x[3]);
    x[0] = even + odd;
    x[2] = even - odd;
  } else if constexpr (Radix == 5) {
    constexpr float kCos1 = 0.309016994f, kCos2 = -0.809016994f;  // of 72 and 144 degrees
    constexpr float kSin1 = 0.951056516f, kSin2 = 0.587785252f;
    const ComplexBatch s1 = x[1] + x[4], s2 = x[2] + x[3], d1 = x[1] - x[4], d2 = x[2] - x[3];
    add_rotated<IsForward>(x[0] + scale_batch(kCos1, s1) + scale_batch(kCos2, s2),
                           scale_batch(kSin1, d1) + scale_batch(kSin2, d2), x[1], x[4]);
    add_rotated<IsForward>(x[0] + scale_batch(kCos2, s1) + scale_batch(kCos1, s2),
                           scale_batch(kSin2, d1) - scale_batch(kSin1, d2), x[2], x[3]);
    x[0] += s1 + s2;
  } else if constexpr (Radix == 6) {
    // The prime-factor algorithm, which needs no twiddles.
    std::array even{x[0] + x[3], x[2] + x[5], x[4] + x[1]};
    std::array odd{x[0] - x[3], x[2] - x[5], x[4] - x[1]};
    apply_butterfly<IsForward>(even);
    apply_butterfly<IsForward>(odd);
    x = {even[0], odd[1], even[2], odd[0], even[1], odd[2]};
  } else {
    static_assert(Radix == 8);
    std::array even{x[0], x[2], x[4], x[6]}, odd{x[1], x[3], x[5], x[7]};
    apply_butterfly<IsForward>(even);
    apply_butterfly<IsForward>(odd);
    constexpr float kScale = std::numbers::sqrt2_v<float> / 2;
    ComplexBatch first, third, unused;
    add_rotated<IsForward>(odd[1], odd[1], first, unused);
    add_rotated<IsForward>(odd[3], odd[3], unused, third);
    x[0] = even[0] + odd[0];
    x[4] = even[0] - odd[0];
    x[1] = even[1] + scale_batch(kScale, first);
    x[5] = even[1] + scale_batch(-kScale, first);
    add_rotated<IsForward>(even[2], odd[2], x[2], x[6]);
    x[3] = even[3] + scale_batch(-kScale, third);
    x[7] = even[3] + scale_batch(kScale, third);
  }
}

}  // namespace sparsetomo
