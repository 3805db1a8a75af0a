// Online dictionary learning (Mairal, Bach, Ponce and Sapiro 2009), one batch at a time.
#pragma once

#include <random>

#include "sparse/atoms.hpp"

namespace sparsetomo::sparse {

/// Samples, one a row. Where `known` is not empty and is zero, an entry is missing and holds zero.
template <class T>
struct Samples {
  Matrix<T> values;
  Matrix<std::uint8_t> known;
};

/// T is single precision: sampling noise is far larger than its rounding.
template <class T>
class Learner {
 public:
  /// The atoms start as these samples, and as noise where they run out.
  Learner(const Samples<T>& initial_samples, const LearnOptions& options);

  /// Codes the batch, fills in its missing entries, and updates the atoms.
  void learn(Samples<T>& batch);

  /// One unit atom a row.
  Rows<const T> atoms() const { return table_.atoms; }
  /// Whether any sample has had a code other than zero.
  bool has_learned() const { return has_learned_; }

 private:
  Codes<T> encode(const Samples<T>& batch) const;
  void accumulate(const Matrix<T>& samples, const Codes<T>& codes);
  void update_atoms();
  void replace_idle_atoms(const Matrix<T>& samples, const Codes<T>& codes);

  LearnOptions options_;
  std::mt19937_64 random_;
  GramTable<T> table_;
  // The paper's A and B: sums over the samples of conj(s_j) s_k and of conj(s_j) y.
  Table<T> code_products_, sample_products_;
  // Multiplies every sample, so that A and B stay in range. The first non-zero batch sets it.
  Real<T> sample_scale_ = 0;
  Index sample_count_ = 0;
  // For each atom, the value of sample_count_ when a code last held it.
  std::vector<Index> last_used_;
  bool has_learned_ = false;
};

}  // namespace sparsetomo::sparse
