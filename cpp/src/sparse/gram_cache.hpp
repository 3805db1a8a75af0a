// Rows of the Gram matrix on a working set, each fetched when it is first needed.
#pragma once

#include "sparse/quadratic.hpp"

namespace sparsetomo::sparse {

template <class T>
class GramCache {
 public:
  /// Invalidates the entries computed for an earlier problem.
  void clear() { cached_atoms_.clear(); }

  /// Makes `set` the working set.
  void select(const Quadratic<T>& problem, std::span<const std::int32_t> set, Index atom_count) {
    if (problem.gram.first) {
      source_ = problem.gram;
      cache_indices_.assign(set.begin(), set.end());
    } else {
      extend(problem, set, atom_count);
      source_ = computed_;
    }
    stride_ = pad_length(std::ssize(set));
    if (std::ssize(rows_) < stride_ * stride_) rows_.resize(stride_ * stride_);
    fetched_.assign(set.size(), nullptr);
    used_ = 0;
  }

  Real<T> diagonal(Index position) const {
    return std::real(source_[cache_indices_[position]][cache_indices_[position]]);
  }

  /// The row of the atom at this position of the working set, padded and aligned.
  const T* row(Index position) { return fetched_[position] ? fetched_[position] : fetch(position); }

 private:
  [[gnu::noinline]] const T* fetch(Index position) {
    T* out = &rows_[stride_ * used_++];
    const T* source_row = source_[cache_indices_[position]];
    const Index count = std::ssize(cache_indices_);
    for (Index i = 0; i < count; ++i) out[i] = source_row[cache_indices_[i]];
    std::fill(out + count, out + stride_, T{});
    return fetched_[position] = out;
  }

  void extend(const Quadratic<T>& problem, std::span<const std::int32_t> set, Index atom_count) {
    // Atoms that left the set are kept, since they often return, until they dominate the cost.
    if (std::ssize(cached_atoms_) > 2 * std::ssize(set) + 256) cached_atoms_.clear();
    if (cached_atoms_.empty()) cache_index_of_.assign(atom_count, -1);
    const Index first = std::ssize(cached_atoms_);
    cache_indices_.clear();
    for (const std::int32_t atom : set) {
      if (cache_index_of_[atom] < 0) {
        cache_index_of_[atom] = static_cast<std::int32_t>(cached_atoms_.size());
        cached_atoms_.push_back(atom);
      }
      cache_indices_.push_back(cache_index_of_[atom]);
    }
    const Index count = std::ssize(cached_atoms_);
    if (count == first) return;
    if (count > computed_.count) {
      Table<T> grown(pad_length(count), pad_length(count));
      for (Index i = 0; i < first; ++i) std::copy_n(computed_[i], first, grown[i]);
      computed_ = std::move(grown);
    }
    problem.gram_rows(cached_atoms_, first, computed_.part(first, count).columns(0, count));
    for (Index i = 0; i < count; ++i) {
      for (Index j = std::max(first, i + 1); j < count; ++j)
        computed_[i][j] = conjugate(computed_[j][i]);
    }
  }

  // Entry (i, j) of the working set's Gram matrix is source_[slots_[i]][slots_[j]].
  Rows<const T> source_;
  std::vector<std::int32_t> cache_indices_;
  Table<T> computed_;
  std::vector<std::int32_t> cached_atoms_, cache_index_of_;
  Buffer<T> rows_;
  std::vector<const T*> fetched_;
  Index stride_ = 0;
  Index used_ = 0;
};

}  // namespace sparsetomo::sparse
