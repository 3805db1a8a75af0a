#include "sparse/lasso.hpp"

#include "runtime/threads.hpp"
#include "sparse/checks.hpp"
#include "sparse/precision.hpp"
#include "sparse/tiles.hpp"

namespace sparsetomo {
namespace sparse {
namespace {

// Penalties are compared with their upper bound, |y| times the largest norm of an atom. Below
// this fraction of it FISTA converges slowly from zero, and single-precision rounding exceeds
// 0.1 % of the penalty.
constexpr double kSmallPenalty = 1e-3;
// Below this fraction, the active-set method can also accept any exact fit as optimal.
constexpr double kSmallActiveSetPenalty = 1e-6;
// Continuation divides the penalty by this factor in each stage, down to this fraction, below
// which the stopping rule no longer resolves it.
constexpr double kContinuationFactor = 10, kMinContinuationPenalty = 1e-9;
// A lower iteration limit is better spent at the requested penalty.
constexpr Index kMinContinuationIterations = 5000;
// Larger supports lead to FISTA on all atoms, which needs every correlation exactly.
constexpr Index kMaxScreenedSupport = 512;

}  // namespace

template <class T>
LassoCoder<T>::LassoCoder(const Atoms<T>* atoms, const GramTable<T>* table, LassoMethod method,
                          double penalty, const SolveOptions& options)
    : atoms_(atoms),
      penalty_(penalty),
      max_iterations_(options.max_iterations),
      solver_(table ? std::span(table->norms) : atoms->norms(), method, options) {
  for (const double norm : table ? std::span(table->norms) : atoms->norms()) {
    max_norm_ = std::max(max_norm_, norm);
    if (norm > 0 && (min_norm_ == 0 || norm < min_norm_)) min_norm_ = norm;
  }
  const bool uses_active_set =
      method == LassoMethod::fastest && !kIsComplex<T> && (table || atoms->is_matrix());
  continuation_threshold_ = uses_active_set ? kSmallActiveSetPenalty : kSmallPenalty;
  if (table) {
    problem_.gram = table->gram;
    return;
  }
  residual_.resize(atoms->length());
  cache_index_of_.assign(atoms->count(), -1);
  problem_.correlate = [this](const Code<T>& code, T* out) { correlate(code, out); };
  if (!atoms->is_matrix()) return;
  problem_.gram_rows = [this](auto known, Index first, Rows<T> out) {
    gram_rows(known, first, out);
  };
}

template <class T>
Outcome LassoCoder<T>::solve(const Signal<T>& signal, double penalty, Code<T>& code) {
  signal_ = signal.values;
  current_penalty_ = penalty;
  reference_residual_.clear();
  problem_.start = signal.correlations;
  problem_.signal_norm = signal.norm;
  return solver_.solve(problem_, penalty, code);
}

template <class T>
bool LassoCoder<T>::encode(const Signal<T>& signal, Code<T>& code) {
  const double penalty = penalty_ * signal.scale, upper_bound = signal.norm * max_norm_;
  if (penalty > 0 && penalty < continuation_threshold_ * upper_bound &&
      max_iterations_ >= kMinContinuationIterations) {
    const double last_stage =
        std::max(2 * penalty, kMinContinuationPenalty * signal.norm * min_norm_);
    Index iterations = 0;
    for (double stage = upper_bound / kContinuationFactor; stage > last_stage;
         stage /= kContinuationFactor) {
      iterations += solve(signal, stage, code).iterations;
      // The last stage always runs, so that the code belongs to the requested penalty.
      if (iterations >= max_iterations_) break;
    }
  }
  return solve(signal, penalty, code).converged;
}

// |a^H r| <= |a^H r0| + |a| |r - r0|, so near a reference residual r0 few atoms can reach the
// penalty. Only those are correlated; the others keep a^H r0, which is below the penalty too.
// Returns false, without writing `out`, if that would not be faster than a pass over all atoms.
template <class T>
bool LassoCoder<T>::update_correlations_near_reference(T* out) {
  if (reference_residual_.empty()) return false;
  const Index length = atoms_->length(), count = atoms_->count();
  double distance = 0;
  for (Index m = 0; m < length; ++m) distance += abs2(residual_[m] - reference_residual_[m]);
  distance = std::sqrt(distance);
  // In a matrix stored by rows, each entry of an atom is in another cache line.
  const Index max_count = count / (atoms_->get_contiguous_atom(0) ? 2 : 32);
  std::vector<std::int32_t> unknown;
  for (std::int32_t j = 0; j < count; ++j) {
    const double bound = magnitude(reference_correlations_[j]) + distance * atoms_->norms()[j];
    if (cache_index_of_[j] >= 0 || bound < current_penalty_) continue;
    unknown.push_back(j);
    if (std::ssize(unknown) > max_count) return false;
  }
  std::ranges::copy(reference_correlations_, out);
  const auto correlate_atom = [&](Index j, const T* atom) {
    Products<T>::dot_rows({atom, 1, length, length}, residual_.data(), out + j);
  };
  Table<T> copies(atoms_->get_contiguous_atom(0) ? 0 : std::ssize(unknown), length);
  if (copies.count > 0) atoms_->gather_atoms(unknown, copies);
  for (Index k = 0; k < std::ssize(unknown); ++k) {
    correlate_atom(unknown[k],
                   copies.count > 0 ? copies[k] : atoms_->get_contiguous_atom(unknown[k]));
  }
  for (Index j = 0; j < count; ++j) {
    if (cache_index_of_[j] >= 0) correlate_atom(j, cached_atoms_[cache_index_of_[j]]);
  }
  return true;
}

template <class T>
void LassoCoder<T>::correlate(const Code<T>& code, T* out) {
  if (code.size() == 0) return atoms_->correlate(signal_, out);
  if (std::ranges::all_of(code.atoms, [&](Index atom) { return cache_index_of_[atom] >= 0; })) {
    std::copy_n(signal_, atoms_->length(), residual_.data());
    for (Index k = 0; k < code.size(); ++k) {
      Products<T>::add_scaled(-code.values[k], cached_atoms_[cache_index_of_[code.atoms[k]]],
                              atoms_->length(), residual_.data());
    }
    if (code.size() <= kMaxScreenedSupport && update_correlations_near_reference(out)) return;
    atoms_->correlate(residual_.data(), out);
    reference_residual_.assign(residual_.begin(), residual_.end());
    reference_correlations_.assign(out, out + atoms_->count());
  } else {
    atoms_->compute_residual(signal_, code, residual_.data());
    atoms_->correlate(residual_.data(), out);
  }
}

template <class T>
void LassoCoder<T>::gram_rows(std::span<const std::int32_t> known, Index first, Rows<T> out) {
  const Index count = std::ssize(known);
  if (first == 0) std::ranges::fill(cache_index_of_, -1);
  for (Index i = first; i < count; ++i) cache_index_of_[known[i]] = static_cast<std::int32_t>(i);
  const Index length = atoms_->length();
  const bool copied = kIsComplex<T> || !atoms_->get_contiguous_atom(0);
  if (copied) {
    gathered_.grow(count, length);
    atoms_->gather_atoms(known.subspan(first), gathered_.part(first, count));
  }
  cached_atoms_.resize(count);
  for (Index i = 0; i < count; ++i)
    cached_atoms_[i] = copied ? gathered_[i] : atoms_->get_contiguous_atom(known[i]);

  // Only the lower triangle is computed, in bands of rows.
  parallel_ranges(count - first, kIsComplex<T> ? 48 : 4 * kTileWidth, [&](Index begin, Index end) {
    if constexpr (kIsComplex<T>) {
      Products<T>::compute_inner_products(gathered_.part(first + begin, first + end),
                                          gathered_.part(0, first + end),
                                          out.part(begin, end).columns(0, first + end));
    } else {
      const auto get_atom_range = [&](Index from, Index max_count) {
        return std::span<const T* const>(cached_atoms_)
            .subspan(from, std::min(max_count, first + end - from));
      };
      for (Index j = 0; j < first + end; j += kTileHeight) {
        for (Index i = begin; i < end; i += kTileWidth) {
          if (j >= first + i + kTileWidth) continue;
          compute_inner_product_tile<T>(get_atom_range(first + i, kTileWidth),
                                        get_atom_range(j, kTileHeight), length,
                                        out.part(i, end).columns(j, count));
        }
      }
    }
  });
}

namespace {

template <class T>
Codes<T> solve_lasso(const Dictionary<T>& dictionary, MatrixView<T> signals, double penalty,
                     LassoMethod method, const SolveOptions& options, const Hooks& hooks) {
  const RunScope scope(hooks);
  check_nonnegative(penalty, "penalty");
  check_options<T>(options);
  const Atoms<T> atoms(dictionary, kLassoProbeCount, signals);
  const bool needs_double = kIsSingle<T> && penalty < kSmallPenalty * find_max_row_norm(signals) *
                                                          std::ranges::max(atoms.norms());
  const auto solve = [&]<class U>(const Atoms<U>& given_atoms, MatrixView<U> rows) {
    return encode_signals<U>(given_atoms, rows, 6, [&](const GramTable<U>* table) {
      return std::make_unique<LassoCoder<U>>(&given_atoms, table, method, penalty, options);
    });
  };
  return solve_in_sufficient_precision(atoms, signals, needs_double, solve);
}

}  // namespace
}  // namespace sparse

template <class T>
Codes<T> fista(const Dictionary<T>& dictionary, MatrixView<T> signals, double penalty,
               const SolveOptions& options, const Hooks& hooks) {
  return sparse::solve_lasso(dictionary, signals, penalty, sparse::LassoMethod::fista, options,
                             hooks);
}

template <class T>
Codes<T> lasso(const Dictionary<T>& dictionary, MatrixView<T> signals, double penalty,
               const SolveOptions& options, const Hooks& hooks) {
  return sparse::solve_lasso(dictionary, signals, penalty, sparse::LassoMethod::fastest, options,
                             hooks);
}

#define INSTANTIATE(T)                                                                         \
  template class sparse::LassoCoder<T>;                                                        \
  template Codes<T> fista<T>(const Dictionary<T>&, MatrixView<T>, double, const SolveOptions&, \
                             const Hooks&);                                                    \
  template Codes<T> lasso<T>(const Dictionary<T>&, MatrixView<T>, double, const SolveOptions&, \
                             const Hooks&);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo
