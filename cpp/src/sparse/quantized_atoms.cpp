#include "sparse/quantized_atoms.hpp"

#include <bit>
#include <cstring>
#include <numeric>

#include "kernels/simd_extensions.hpp"
#include "runtime/threads.hpp"
#include "sparse/tiles.hpp"

namespace sparsetomo::sparse {
namespace {

constexpr Index kIntegerLanes = IntegerBatch::size;
constexpr Index kQuantizedPanelAtoms = kTileWidth * kIntegerLanes;
// The norm of a quantized vector. A product of two is at most 2^30 plus its error.
constexpr double kQuantizedNorm = 32760;
constexpr Index kQuantizedEntriesPerTask = 1 << 20;

template <class T>
std::int16_t round_to_integer(T value) {
  return static_cast<std::int16_t>(static_cast<std::int32_t>(value + std::copysign(T(0.5), value)));
}

/// Correlates kSignals signals with one panel. Returns whether any score exceeds the threshold of
/// its signal, and only then writes `scores`, signal by signal.
template <Index kSignals, bool kNonnegative>
bool score_panel(Rows<const std::int16_t> signals, const std::int16_t* panel, Index pair_count,
                 const std::int32_t* thresholds, IntegerBatch* scores) {
  const auto* pairs = reinterpret_cast<const std::int32_t*>(panel);
  IntegerBatch sums[kSignals * kTileWidth], atoms[kTileWidth];
#pragma GCC unroll 24
  for (IntegerBatch& sum : sums) sum = IntegerBatch(0);
#pragma GCC unroll 1  // Unrolled, GCC spills the sums.
  for (Index p = 0; p < pair_count; ++p, pairs += kQuantizedPanelAtoms) {
#pragma GCC unroll 4
    for (Index u = 0; u < kTileWidth; ++u) {
      atoms[u] = pin_to_register(IntegerBatch::load_aligned(pairs + u * kIntegerLanes));
    }
#pragma GCC unroll 24
    for (Index n = 0; n < kSignals * kTileWidth; ++n) {
      std::int32_t pair;
      std::memcpy(&pair, signals[n / kTileWidth] + 2 * p, sizeof(pair));
      add_pair_products(IntegerBatch(pair), atoms[n % kTileWidth], sums[n]);
    }
  }
  IntegerBatch::batch_bool_type exceeds(false);
#pragma GCC unroll 24
  for (Index n = 0; n < kSignals * kTileWidth; ++n) {
    if constexpr (!kNonnegative) sums[n] = xsimd::abs(sums[n]);
    exceeds = exceeds | (sums[n] > IntegerBatch(thresholds[n / kTileWidth]));
  }
  if (xsimd::none(exceeds)) [[likely]]
    return false;
#pragma GCC unroll 24
  for (Index n = 0; n < kSignals * kTileWidth; ++n) scores[n] = sums[n];
  return true;
}

}  // namespace

// Rounding moves a vector by at most e = sqrt(length) / 2, and so a product by at most
// e (2 norm + e). The 0.55 in place of 1 / 2 and the constant term cover floating-point error.
template <class T>
QuantizedAtoms::QuantizedAtoms(const Atoms<T>& atoms)
    : atom_count_(atoms.count()),
      pair_count_((atoms.length() + 1) / 2),
      panels_(round_up(atom_count_, kQuantizedPanelAtoms) * get_padded_length()) {
  const Index length = atoms.length();
  const double error = 0.55 * std::sqrt(length) + 1;
  margin_ = static_cast<std::int32_t>(2 * error * (2 * kQuantizedNorm + error));
  parallel_ranges(atom_count_, 8 * kQuantizedPanelAtoms, [&](Index begin, Index end) {
    Table<T> gathered(kQuantizedPanelAtoms, length);
    std::vector<std::int16_t> quantized(get_padded_length());
    std::int32_t indices[kQuantizedPanelAtoms];
    for (Index first = begin; first < end; first += kQuantizedPanelAtoms) {
      const Index count = std::min(kQuantizedPanelAtoms, end - first);
      std::iota(indices, indices + count, first);
      if (!atoms.get_contiguous_atom(0)) atoms.gather_atoms(std::span(indices, count), gathered);
      for (Index j = 0; j < count; ++j) {
        const T* atom =
            atoms.get_contiguous_atom(0) ? atoms.get_contiguous_atom(first + j) : gathered[j];
        quantize_signal(atom, length, atoms.norms()[first + j], quantized.data());
        std::int16_t* out = &panels_[first * get_padded_length() + 2 * j];
        for (Index p = 0, n = pair_count_; p < n; ++p) {
          std::memcpy(out + 2 * p * kQuantizedPanelAtoms, &quantized[2 * p], 4);
        }
      }
    }
  });
}

template <class T>
void QuantizedAtoms::quantize_signal(const T* signal, Index length, T norm, std::int16_t* out) {
  const T scale = norm > 0 ? T(kQuantizedNorm) / norm : 0;
  for (Index m = 0; m < length; ++m) out[m] = round_to_integer(scale * signal[m]);
}

template <bool kNonnegative>
void QuantizedAtoms::search_panels(Rows<const std::int16_t> signals, Index begin, Index end,
                                   std::vector<Candidate>* candidates) const {
  constexpr Index kSignals = kTileHeight;
  // The best score so far, less the margin.
  std::vector<std::int32_t> thresholds(signals.count, -margin_);
  IntegerBatch scores[kSignals * kTileWidth];
  const auto collect_candidates = [&](Index first_atom, Index signal, IntegerBatch* row) {
    IntegerBatch largest(-margin_);
    for (Index u = 0; u < kTileWidth; ++u) largest = xsimd::max(largest, row[u]);
    std::int32_t& threshold = thresholds[signal];
    if (xsimd::none(largest > threshold)) [[likely]]
      return;
    threshold = std::max(threshold, xsimd::reduce_max(largest) - margin_);
    for (Index u = 0; u < kTileWidth; ++u) {
      for (auto lanes = (row[u] > threshold).mask(); lanes; lanes &= lanes - 1) {
        const Index lane = std::countr_zero(lanes), atom = first_atom + u * kIntegerLanes + lane;
        if (atom < end) candidates[signal].push_back({std::int32_t(atom), row[u].get(lane)});
      }
    }
  };
  for (Index first = begin; first < end; first += kQuantizedPanelAtoms) {
    const std::int16_t* panel = &panels_[first * get_padded_length()];
    Index i = 0;
    for (; i + kSignals <= signals.count; i += kSignals) {
      if (!score_panel<kSignals, kNonnegative>(signals.part(i, i + kSignals), panel, pair_count_,
                                               &thresholds[i], scores)) {
        continue;
      }
      for (Index k = 0; k < kSignals; ++k)
        collect_candidates(first, i + k, scores + k * kTileWidth);
    }
    for (; i < signals.count; ++i) {
      if (score_panel<1, kNonnegative>(signals.part(i, i + 1), panel, pair_count_, &thresholds[i],
                                       scores)) {
        collect_candidates(first, i, scores);
      }
    }
  }
}

void QuantizedAtoms::find_candidates(Rows<const std::int16_t> signals, bool nonnegative,
                                     std::span<std::vector<Candidate>> candidates) const {
  for (auto& list : candidates) list.clear();
  const auto search =
      nonnegative ? &QuantizedAtoms::search_panels<true> : &QuantizedAtoms::search_panels<false>;
  const Index grain =
      round_up(kQuantizedEntriesPerTask / get_padded_length() + 1, kQuantizedPanelAtoms);
  if (get_thread_count() == 1 || grain >= atom_count_) {
    (this->*search)(signals, 0, atom_count_, candidates.data());
  } else {
    std::vector<std::vector<Candidate>> parts((atom_count_ + grain - 1) / grain * signals.count);
    parallel_ranges(atom_count_, grain, [&](Index begin, Index end) {
      (this->*search)(signals, begin, end, &parts[begin / grain * signals.count]);
    });
    for (Index k = 0; k < std::ssize(parts); ++k) {
      auto& list = candidates[k % signals.count];
      list.insert(list.end(), parts[k].begin(), parts[k].end());
    }
  }
  for (auto& list : candidates) {
    if (list.empty()) continue;
    const std::int32_t threshold = std::ranges::max(list, {}, &Candidate::score).score - margin_;
    std::erase_if(list, [&](const Candidate& candidate) { return candidate.score <= threshold; });
  }
}

template QuantizedAtoms::QuantizedAtoms(const Atoms<float>&);
template QuantizedAtoms::QuantizedAtoms(const Atoms<double>&);
template void QuantizedAtoms::quantize_signal(const float*, Index, float, std::int16_t*);
template void QuantizedAtoms::quantize_signal(const double*, Index, double, std::int16_t*);

}  // namespace sparsetomo::sparse
