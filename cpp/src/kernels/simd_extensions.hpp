// SIMD operations that xsimd lacks.
#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

namespace sparsetomo {

using IntegerBatch = xsimd::batch<std::int32_t>;

/// Returns `batch`, and keeps GCC from repeating its load in every instruction that uses it, or
/// from copying a sum between registers in every iteration.
template <class Batch>
[[gnu::always_inline]] inline Batch pin_to_register(Batch batch) {
#ifdef __x86_64__
  asm("" : "+v"(batch.data));
#endif
  return batch;
}

/// Each lane of `left` and `right` holds two 16-bit integers. Adds their inner product to `sum`.
[[gnu::always_inline]] inline void add_pair_products(IntegerBatch left, IntegerBatch right,
                                                     IntegerBatch& sum) {
#if defined(__AVX512BW__)
  sum += IntegerBatch(_mm512_madd_epi16(left, right));
#elif defined(__AVX2__) && !defined(__AVX512F__)
  sum += IntegerBatch(_mm256_madd_epi16(left, right));
#elif defined(__SSE2__) && !defined(__AVX__)
  sum += IntegerBatch(_mm_madd_epi16(left, right));
#else
  sum += (left >> 16) * (right >> 16) + (left << 16 >> 16) * (right << 16 >> 16);
#endif
  sum = pin_to_register(sum);
}

}  // namespace sparsetomo
