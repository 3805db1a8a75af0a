#include "kernels/padded_transform.hpp"

#include <algorithm>

#include "kernels/butterflies.hpp"

namespace sparsetomo {
namespace {

/// The fewest radices, and then the most even ones, whose product is `length`; none if none is.
std::vector<Index> factorize_length(Index length, Index min_count = 2) {
  std::vector<Index> best;
  for (const Index radix : {8, 6, 5, 4, 3, 2}) {
    if (length == radix && min_count <= 1) return {radix};
    if (length % radix != 0 || length == radix) continue;
    std::vector<Index> radices = factorize_length(length / radix, 1);
    if (radices.empty() || radices.back() < radix) continue;
    radices.push_back(radix);
    if (best.empty() || radices.size() < best.size()) best = std::move(radices);
  }
  // The innermost pass has no twiddles, so it takes the largest radix.
  if (min_count > 1) std::ranges::reverse(best);
  return best;
}

/// Calls run(radix as a compile-time constant).
template <class Run>
[[gnu::always_inline]] inline void dispatch_radix(Index radix, const Run& run) {
  switch (radix) {
    case 2:
      return run(std::integral_constant<Index, 2>());
    case 3:
      return run(std::integral_constant<Index, 3>());
    case 4:
      return run(std::integral_constant<Index, 4>());
    case 5:
      return run(std::integral_constant<Index, 5>());
    case 6:
      return run(std::integral_constant<Index, 6>());
    default:
      return run(std::integral_constant<Index, 8>());
  }
}

/// The samples that a pass reads (forward) or writes (backward) in place of its line.
struct OuterSamples {
  ComplexBatch* first;
  Index stride, count;
  const Complex32* odd_twiddles;
};

/// The butterflies between `samples` and positions [0, Radix distance) of `line`. The forward pass
/// applies the twiddles after them, and the backward pass before. `IsPadded` allows fewer samples
/// than positions.
template <bool IsForward, Index Radix, bool IsOdd, bool IsPadded>
[[gnu::flatten]] void run_butterflies(OuterSamples samples, Index distance,
                                      const Complex32* twiddles, ComplexBatch* line) {
  const Index step = distance * samples.stride;
  for (Index j = 0; j < distance;
       ++j, twiddles += Radix - 1, samples.first += samples.stride, ++line) {
    std::array<ComplexBatch, Radix> x;
    const auto is_sample = [&](Index q) { return !IsPadded || j + q * distance < samples.count; };
    const auto get_odd_twiddle = [&](Index q) -> const Complex32& {
      return samples.odd_twiddles[j * Radix + q];
    };
#pragma GCC unroll 8
    for (Index q = 0; q < Radix; ++q) {
      if constexpr (IsForward) {
        x[q] = is_sample(q) ? load_batch(samples.first[q * step]) : broadcast_scalar(0);
        if (IsOdd) x[q] = multiply_batch(x[q], get_odd_twiddle(q));
      } else {
        x[q] = load_batch(line[q * distance]);
        if (q > 0) x[q] = multiply_batch<true>(x[q], twiddles[q - 1]);
      }
    }
    apply_butterfly<IsForward>(x);
#pragma GCC unroll 8
    for (Index q = 0; q < Radix; ++q) {
      if constexpr (IsForward) {
        store_batch(line[q * distance], q > 0 ? multiply_batch(x[q], twiddles[q - 1]) : x[q]);
      } else if (is_sample(q)) {
        ComplexBatch& sample = samples.first[q * step];
        store_batch(
            sample,
            IsOdd ? load_batch(sample) + multiply_batch<true>(x[q], get_odd_twiddle(q)) : x[q]);
      }
    }
  }
}

template <bool IsForward, class Pass>
[[gnu::always_inline]] inline void run_pass(const Pass& pass, const OuterSamples& samples,
                                            ComplexBatch* line) {
  dispatch_radix(pass.radix, [&](auto size) __attribute__((always_inline)) {
    constexpr Index kRadix = size;
    const bool is_padded = samples.count < kRadix * pass.distance;
    const auto run = samples.odd_twiddles ? is_padded
                                                ? run_butterflies<IsForward, kRadix, true, true>
                                                : run_butterflies<IsForward, kRadix, true, false>
                     : is_padded          ? run_butterflies<IsForward, kRadix, false, true>
                                          : run_butterflies<IsForward, kRadix, false, false>;
    run(samples, pass.distance, pass.twiddles.data(), line);
  });
}

template <bool IsForward, class Pass>
void run_middle_pass(const Pass& pass, ComplexBatch* line, Index length) {
  const Index size = pass.radix * pass.distance;
  for (ComplexBatch* group = line; group < line + length; group += size)
    run_pass<IsForward>(pass, {group, 1, size, nullptr}, group);
}

/// Calls transform(array, first position) on each group of `radix` consecutive positions.
template <class Transform>
[[gnu::flatten]] void run_inner_pass(Index radix, Index length, Strided<const ComplexBatch> in,
                                     Strided<ComplexBatch> out, Transform transform) {
  dispatch_radix(radix, [=](auto size) {
    constexpr Index kSize = size;
    const auto source = in;
    const auto target = out;
    for (Index first = 0, end = length; first < end; first += size) {
      std::array<ComplexBatch, size> x;
#pragma GCC unroll 8
      for (Index q = 0; q < kSize; ++q) x[q] = load_batch(source[first + q]);
      transform(x, first);
#pragma GCC unroll 8
      for (Index q = 0; q < kSize; ++q) store_batch(target[first + q], x[q]);
    }
  });
}

}  // namespace

PaddedTransform::PaddedTransform(Index sample_count)
    : sample_count_(sample_count), length_(sample_count) {
  while (factorize_length(length_).empty()) ++length_;
  const auto compute_root = [](Index power, Index order) {
    return Complex32(std::polar(1.0, -2 * std::numbers::pi * power / order));
  };
  for (Index distance = length_; const Index radix : factorize_length(length_)) {
    Pass& pass = passes_.emplace_back(Pass{radix, distance /= radix, {}});
    for (Index j = 0; j < distance; ++j) {
      for (Index q = 1; q < radix; ++q)
        pass.twiddles.push_back(compute_root(j * q, radix * distance));
    }
  }
  const Pass& first = passes_.front();
  for (Index i = 0; i < length_; ++i)
    odd_twiddles_.push_back(
        compute_root(i / first.radix + i % first.radix * first.distance, 2 * length_));
}

Index PaddedTransform::get_frequency(Index position, Index parity) const {
  Index frequency = parity;
  for (Index weight = 2; const Pass& pass : passes_) {
    frequency += weight * (position / pass.distance % pass.radix);
    weight *= pass.radix;
  }
  return frequency;
}

void PaddedTransform::run_outer_forward_passes(Strided<const ComplexBatch> samples, Index parity,
                                               ComplexBatch* line) const {
  run_pass<true>(passes_.front(),
                 {const_cast<ComplexBatch*>(samples.first), samples.stride, sample_count_,
                  parity ? odd_twiddles_.data() : nullptr},
                 line);
  for (Index i = 1; i < std::ssize(passes_) - 1; ++i)
    run_middle_pass<true>(passes_[i], line, length_);
}

void PaddedTransform::run_outer_backward_passes(ComplexBatch* line, Index parity,
                                                Strided<ComplexBatch> samples) const {
  for (Index i = std::ssize(passes_) - 2; i > 0; --i)
    run_middle_pass<false>(passes_[i], line, length_);
  run_pass<false>(
      passes_.front(),
      {samples.first, samples.stride, sample_count_, parity ? odd_twiddles_.data() : nullptr},
      line);
}

void PaddedTransform::transform_forward(Strided<const ComplexBatch> samples, Index parity,
                                        ComplexBatch* line, Strided<ComplexBatch> spectrum) const {
  run_outer_forward_passes(samples, parity, line);
  run_inner_pass(passes_.back().radix, length_, {line}, spectrum,
                 [](auto& x, Index) { apply_butterfly<true>(x); });
}

void PaddedTransform::transform_backward(Strided<const ComplexBatch> spectrum, Index parity,
                                         ComplexBatch* line, Strided<ComplexBatch> samples) const {
  run_inner_pass(passes_.back().radix, length_, spectrum, {line},
                 [](auto& x, Index) { apply_butterfly<false>(x); });
  run_outer_backward_passes(line, parity, samples);
}

void PaddedTransform::convolve_samples(Strided<ComplexBatch> samples, const Complex32* factors,
                                       ComplexBatch* lines) const {
  for (const Index parity : {0, 1})
    run_outer_forward_passes({samples.first, samples.stride}, parity, lines + parity * length_);
  run_inner_pass(passes_.back().radix, 2 * length_, {lines}, {lines}, [=](auto& x, Index first) {
    apply_butterfly<true>(x);
    constexpr Index kSize = sizeof(x) / sizeof(x[0]);
#pragma GCC unroll 8
    for (Index q = 0; q < kSize; ++q) x[q] = multiply_batch(x[q], factors[first + q]);
    apply_butterfly<false>(x);
  });
  for (const Index parity : {0, 1})
    run_outer_backward_passes(lines + parity * length_, parity, samples);
}

}  // namespace sparsetomo
