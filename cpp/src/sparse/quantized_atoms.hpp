// A real dictionary with unit atoms in 16-bit integers. Its products are four times as fast as
// those in double precision, and their error is bounded, so they reduce the search for the best
// atom to a few candidates that are then compared exactly.
#pragma once

#include "sparse/atoms.hpp"

namespace sparsetomo::sparse {

struct Candidate {
  std::int32_t atom;
  /// The quantized score.
  std::int32_t score;
};

class QuantizedAtoms {
 public:
  template <class T>
  explicit QuantizedAtoms(const Atoms<T>& atoms);

  /// Entries of a quantized signal: its length, rounded up to an even number.
  Index get_padded_length() const { return 2 * pair_count_; }

  /// Writes `signal`, whose norm is `norm`, as integers.
  template <class T>
  static void quantize_signal(const T* signal, Index length, T norm, std::int16_t* out);

  /// For each quantized signal, lists in increasing order every atom that may have the largest
  /// normalized correlation with it: in magnitude, or with its sign if `nonnegative`.
  void find_candidates(Rows<const std::int16_t> signals, bool nonnegative,
                       std::span<std::vector<Candidate>> candidates) const;

 private:
  template <bool kNonnegative>
  void search_panels(Rows<const std::int16_t> signals, Index begin, Index end,
                     std::vector<Candidate>* candidates) const;

  Index atom_count_, pair_count_;
  /// Twice the largest error of a quantized score.
  std::int32_t margin_;
  /// Indexed [panel][pair of entries][atom of the panel][entry of the pair].
  Buffer<std::int16_t> panels_;
};

}  // namespace sparsetomo::sparse
