// The inner loop of every Gram-based solver: correlations c - G s, and the atom with the highest
// score. All rows here are aligned and padded.
#pragma once

#include <bit>
#include <xsimd/xsimd.hpp>

#include "sparse/products.hpp"

namespace sparsetomo::sparse {

/// base - sum of values[k] rows[k]: the correlations with the residual, if the rows are of G.
template <class T>
struct Combination {
  const T* base;
  const T* const* rows;
  const T* values;
  Index count;
};

/// Passes each SIMD vector of the combination to visit(offset, vector).
template <Index kUnroll, class T, class Visit>
[[gnu::always_inline]] inline void visit_real_combination(Combination<T> sum, Index length,
                                                          Visit&& visit) {
  using Lanes = xsimd::batch<T>;
  constexpr Index kLanes = Lanes::size;
  for (Index j = 0; j < length; j += kUnroll * kLanes) {
    Lanes total[kUnroll];
#pragma GCC unroll 16
    for (Index u = 0; u < kUnroll; ++u) total[u] = Lanes::load_aligned(sum.base + j + u * kLanes);
    for (Index k = 0; k < sum.count; ++k) {
      const Lanes value(sum.values[k]);
      const T* row = sum.rows[k] + j;
#pragma GCC unroll 16
      for (Index u = 0; u < kUnroll; ++u) {
        total[u] = xsimd::fnma(value, Lanes::load_aligned(row + u * kLanes), total[u]);
      }
    }
#pragma GCC unroll 16
    for (Index u = 0; u < kUnroll; ++u) visit(j + u * kLanes, total[u]);
  }
}

/// Eight sums at a time fill the multiply-add pipelines; four always divide a padded row.
template <class T, class Visit>
[[gnu::always_inline]] inline void visit_real_combination(Combination<T> sum, Index length,
                                                          Visit&& visit) {
  if (length % (8 * xsimd::batch<T>::size) == 0)
    return visit_real_combination<8>(sum, length, visit);
  visit_real_combination<4>(sum, length, visit);
}

template <class T>
void compute_combination(Combination<T> sum, Index length, T* out) {
  if constexpr (kIsComplex<T>) {
    // With the parts interleaved, value x row is real(value) row + i imag(value) row.
    using R = Real<T>;
    using Lanes = xsimd::batch<R>;
    constexpr Index kUnroll = 4, kChunk = kUnroll * Lanes::size / 2;
    for (Index j = 0; j < length; j += kChunk) {
      Lanes by_real[kUnroll] = {}, by_imag[kUnroll] = {};
      for (Index k = 0; k < sum.count; ++k) {
        const Lanes real(sum.values[k].real()), imag(sum.values[k].imag());
#pragma GCC unroll 16
        for (Index u = 0; u < kUnroll; ++u) {
          const Lanes row =
              Lanes::load_aligned(reinterpret_cast<const R*>(sum.rows[k] + j) + u * Lanes::size);
          by_real[u] = xsimd::fma(real, row, by_real[u]);
          by_imag[u] = xsimd::fma(imag, row, by_imag[u]);
        }
      }
      alignas(64) R real_products[2 * kChunk], imaginary_products[2 * kChunk];
#pragma GCC unroll 16
      for (Index u = 0; u < kUnroll; ++u) {
        const R* base = reinterpret_cast<const R*>(sum.base + j) + u * Lanes::size;
        (Lanes::load_aligned(base) - by_real[u]).store_aligned(real_products + u * Lanes::size);
        by_imag[u].store_aligned(imaginary_products + u * Lanes::size);
      }
      for (Index i = 0; i < kChunk; ++i) {
        out[j + i] = {real_products[2 * i] + imaginary_products[2 * i + 1],
                      real_products[2 * i + 1] - imaginary_products[2 * i]};
      }
    }
  } else {
    // Long rows come from memory, and the prefetcher follows only a few of them at a time.
    constexpr Index kStreams = 8;
    Index done = 0;
    do {
      const Index count = std::min(kStreams, sum.count - done);
      visit_real_combination<T>({done ? out : sum.base, sum.rows + done, sum.values + done, count},
                                length,
                                [out](Index j, auto total) { total.store_aligned(out + j); });
      done += count;
    } while (done < sum.count);
  }
}

/// xsimd's own reduction takes twice as many shuffles on AVX-512, and every step waits for it.
template <class R>
R reduce_max_lanes(xsimd::batch<R> lanes) {
#ifdef __AVX512F__
  if constexpr (sizeof(lanes) == 64 && sizeof(R) == 4) return _mm512_reduce_max_ps(lanes);
  if constexpr (sizeof(lanes) == 64 && sizeof(R) == 8) return _mm512_reduce_max_pd(lanes);
#endif
  return xsimd::reduce_max(lanes);
}

template <class R>
struct ScoredAtom {
  Index atom;
  R score;
};

/// The largest of the scores given, one at a time or a SIMD vector at a time; or else 0.
template <class R>
struct ArgMax {
  ScoredAtom<R> best{0, 0};

  void update_maximum(Index atom, R score) {
    if (score > best.score) best = {atom, score};
  }
  ScoredAtom<R> get_maximum() const { return best; }
};

template <class R>
struct ArgMax<xsimd::batch<R>> {
  using Lanes = xsimd::batch<R>;
  using Offset = xsimd::as_integer_t<R>;
  Lanes best = Lanes(0);
  xsimd::batch<Offset> offsets = xsimd::batch<Offset>(0);

  void update_maximum(Index first, Lanes scores) {
    offsets = xsimd::select(xsimd::batch_bool_cast<Offset>(scores > best),
                            xsimd::batch<Offset>(static_cast<Offset>(first)), offsets);
    best = xsimd::max(best, scores);
  }
  [[gnu::always_inline]] ScoredAtom<R> get_maximum() const {
    const R score = reduce_max_lanes(best);
    const Index lane = std::countr_zero((best == Lanes(score)).mask()) % Lanes::size;
    alignas(64) Offset lane_offsets[Lanes::size];
    offsets.store_aligned(lane_offsets);
    return {lane_offsets[lane] + lane, score};
  }
};

/// Stores a real combination in `out`, and finds the largest (|correlation| - penalty) weights[j].
template <class T>
inline ScoredAtom<T> find_best_atom(Combination<T> sum, Index length, const T* weights, T penalty,
                                    bool nonnegative, T* out) {
  using Lanes = xsimd::batch<T>;
  const Lanes sign_bit(nonnegative ? T(0) : T(-0.0));
  ArgMax<Lanes> best;
  visit_real_combination(sum, length, [&](Index j, Lanes correlation) {
    correlation.store_aligned(out + j);
    const Lanes constrained_magnitude = xsimd::bitwise_andnot(correlation, sign_bit);
    best.update_maximum(j, (constrained_magnitude - penalty) * Lanes::load_aligned(weights + j));
  });
  return best.get_maximum();
}

}  // namespace sparsetomo::sparse
