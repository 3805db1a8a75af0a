// The lasso for one signal after another, on a dictionary or its Gram matrix.
#pragma once

#include "sparse/batch.hpp"
#include "sparse/working_set.hpp"

namespace sparsetomo::sparse {

/// Approximate atom norms suffice for a lasso, so an operator is probed only this often.
constexpr Index kLassoProbeCount = 16;

template <class T>
class LassoCoder final : public Coder<T> {
 public:
  /// Works on `table` if there is one, and else on `atoms`.
  LassoCoder(const Atoms<T>* atoms, const GramTable<T>* table, LassoMethod method, double penalty,
             const SolveOptions& options);

  /// Improves `code`, which need not be empty.
  Outcome solve(const Signal<T>& signal, double penalty, Code<T>& code);

  bool encode(const Signal<T>& signal, Code<T>& code) override;

 private:
  void correlate(const Code<T>& code, T* out);
  bool update_correlations_near_reference(T* out);
  void gram_rows(std::span<const std::int32_t> known, Index first, Rows<T> out);

  const Atoms<T>* atoms_;
  double penalty_;
  Index max_iterations_;
  // The smallest norm of an atom that is not zero, and the largest.
  double min_norm_ = 0, max_norm_ = 0;
  // Penalties below this fraction of their upper bound are reached by continuation.
  double continuation_threshold_;
  LassoSolver<T> solver_;
  Quadratic<T> problem_;
  const T* signal_ = nullptr;
  Buffer<T> residual_;
  // The penalty of the current solve, and the last residual in it that was correlated with all
  // atoms, with the result. The residual is empty if there is none.
  double current_penalty_ = 0;
  std::vector<T> reference_residual_, reference_correlations_;
  // The atoms that have been in a working set, and for each atom its index among them or -1.
  std::vector<const T*> cached_atoms_;
  std::vector<std::int32_t> cache_index_of_;
  // Copies of them, unless they are read in place.
  Table<T> gathered_;
};

}  // namespace sparsetomo::sparse
