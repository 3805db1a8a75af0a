#include "sparse/working_set.hpp"

#include <numeric>

#include "runtime/threads.hpp"
#include "sparse/active_set.hpp"
#include "sparse/correlations.hpp"
#include "sparse/gram_cache.hpp"

namespace sparsetomo::sparse {
namespace {

// Up to this many atoms, choosing a working set costs an active-set method more than it saves.
constexpr Index kMaxAtomsWithoutWorkingSet = 512;
// The fewest atoms that are candidates for one working set, unless checking all is cheap. FISTA
// takes more: on small sets of coherent atoms it overfits, and a loose tolerance keeps the spikes.
constexpr Index kMinActiveSetCandidateCount = 64, kMinFistaCandidateCount = 96;
// An active-set step costs the square of the support, so FISTA is used on larger sets.
constexpr Index kMaxActiveSetSize = 1500;
// Past this, the working set's Gram matrix uses too much memory.
constexpr Index kMaxWorkingSetSize = 4096;
// FISTA solves a working set that may be incomplete to this fraction of the error that it found.
constexpr double kSubproblemAccuracy = 0.01;
// A penalty below this fraction of the signal counts as that large in the stopping rule.
constexpr double kMinRelativePenalty = 1e-3;

}  // namespace

template <class T>
struct LassoSolver<T>::State {
  using R = Real<T>;

  std::vector<R> norms;
  LassoMethod method;
  SolveOptions options;
  Index atom_count = std::ssize(norms);
  // 1 / norm, or 0 for a zero atom and in the padding.
  Buffer<R> weights = Buffer<R>(pad_length(atom_count));
  Buffer<R> scores = weights;
  Buffer<T> correlations = Buffer<T>(pad_length(atom_count));
  R penalty = 0;

  // The working set, support first; and on it c, c - G s, s and the weights.
  std::vector<std::int32_t> set = {};
  Buffer<T> set_start = {}, set_correlations = {}, set_code = {};
  Buffer<R> set_weights = {};
  GramCache<T> cache = {};
  ActiveSet<T> active = {};
  std::vector<const T*> rows = {};
  Code<T> scratch = {};

  R get_entry_threshold() const { return penalty * R(1 + options.tolerance); }

  void correlate(const Quadratic<T>& problem, const Code<T>& code, T* out) {
    if (!problem.gram.first) return problem.correlate(code, out);
    rows.clear();
    for (const auto atom : code.atoms) rows.push_back(problem.gram[atom]);
    compute_combination<T>({problem.start, rows.data(), code.values.data(), code.size()},
                           pad_length(atom_count), out);
  }

  /// The worst error in the optimality conditions on the support, less the rounding in G s.
  R compute_support_error(const Code<T>& code, R& rounding) const {
    R max_error = 0, energy = 0;
    for (Index k = 0; k < code.size(); ++k) {
      const Index j = code.atoms[k];
      const R size = magnitude(code.values[k]);
      energy += abs2(size * norms[j]);
      if (size == 0) continue;
      const R error = magnitude(correlations[j] - code.values[k] * (penalty / size));
      max_error = std::max(max_error, (error - R(options.tolerance) * penalty) * weights[j]);
    }
    rounding = kRoundingError<T> * std::sqrt(energy);
    return max_error;
  }

  /// Scores the atoms outside the support by their violation of optimality, and returns the
  /// largest.
  R score_inactive_atoms(const Code<T>& code) {
    const R limit = get_entry_threshold();
    const bool nonnegative = options.nonnegative;
    for (Index j = 0, n = atom_count; j < n; ++j) {
      scores[j] = (get_constrained_magnitude(correlations[j], nonnegative) - limit) * weights[j];
    }
    for (const auto atom : code.atoms) scores[atom] = 0;
    xsimd::batch<R> best(0);
    for (Index j = 0; j < atom_count; j += best.size) {
      best = xsimd::max(best, best.load_aligned(&scores[j]));
    }
    return xsimd::reduce_max(best);
  }

  /// Makes the set the support and about the `candidate_count` best atoms with scores in (low,
  /// high].
  void select_working_set(const Code<T>& code, Index candidate_count, R low, R high) {
    using Lanes = xsimd::batch<R>;
    const auto get_mask_above = [&](Index j, R level) {
      return (Lanes::load_aligned(&scores[j]) > Lanes(level)).mask();
    };
    const auto count_above = [&](R level) {
      Index count = 0;
      for (Index j = 0; j < atom_count; j += Lanes::size)
        count += std::popcount(get_mask_above(j, level));
      return count;
    };
    // Bisection on the level is branch-free, and several times faster than a partial sort.
    Index count = count_above(low);
    for (int halving = 0; halving < 30 && count > candidate_count; ++halving) {
      const R middle = (low + high) / 2;
      const Index found = count_above(middle);
      if (4 * found < 3 * candidate_count) {
        high = middle;
      } else {
        low = middle;
        count = found;
      }
    }
    set = code.atoms;
    for (Index j = 0; j < atom_count; j += Lanes::size) {
      for (auto lanes = get_mask_above(j, low); lanes; lanes &= lanes - 1) {
        set.push_back(static_cast<std::int32_t>(j + std::countr_zero(lanes)));
      }
    }
    set.resize(code.size() + std::min(count, candidate_count));
  }

  /// Restricts the problem to the set. Deriving c from the correlations corrects rounding in G.
  void restrict_to_set(const Quadratic<T>& problem, const Code<T>& code) {
    cache.select(problem, set, atom_count);
    const Index length = pad_length(std::ssize(set));
    set_start.assign(length, T{});
    set_weights.assign(length, 0);
    set_correlations.resize(length);
    for (Index i = 0; i < std::ssize(set); ++i) {
      set_start[i] = correlations[set[i]];
      if (cache.diagonal(i) > 0) set_weights[i] = 1 / std::sqrt(cache.diagonal(i));
    }
    rows.clear();
    set_code.clear();
    for (Index k = 0; k < code.size(); ++k) {
      rows.push_back(cache.row(k));
      set_code.push_back(-code.values[k]);
    }
    compute_combination<T>({set_start.data(), rows.data(), set_code.data(), code.size()}, length,
                           set_start.data());
  }

  template <class GetRow>
  bool add_atom(Index atom, GetRow&& get_row, T correlation, T value, R* free_weights) {
    const T* row = get_row(atom);
    std::int32_t* support = active.atoms();
    T* inner_products = active.inner_products();
    for (Index k = 0; k < active.size(); ++k) inner_products[k] = row[support[k]];
    const bool entered = active.add_signed_atom(
        atom, row[atom], correlation, value, penalty, [&](Index k, Index last) {
          free_weights[support[k]] = 1 / std::sqrt(rows[k][support[k]]);
          rows[k] = rows[last];
          rows.pop_back();
        });
    if (entered) rows.push_back(row);
    if (entered || value == 0) free_weights[atom] = 0;
    return entered;
  }

  /// Adds the best atom until none scores above `absolute_tolerance`. Returns the steps taken.
  template <class GetRow>
  Index run_active_set(const T* start, Index length, GetRow&& get_row, R absolute_tolerance,
                       Index max_iterations, T* out) {
    for (Index steps = 0;; ++steps) {
      const auto best =
          find_best_atom<T>({start, rows.data(), active.values(), active.size()}, length,
                            set_weights.data(), get_entry_threshold(), options.nonnegative, out);
      if (!(best.score > absolute_tolerance) || steps >= max_iterations) return steps;
      if (steps % 32 == 31) throw_if_cancelled();
      add_atom(best.atom, get_row, out[best.atom], 0, set_weights.data());
    }
  }

  /// Builds the active set from a code that it did not produce, freeing one atom at a time.
  void rebuild_active_set(const Code<T>& code) {
    active.clear();
    rows.clear();
    const auto get_row = [&](Index i) { return cache.row(i); };
    for (Index i = 0; i < code.size(); ++i) {
      if (set_weights[i] == 0 || code.values[i] == T{}) continue;
      if (i % 32 == 31) throw_if_cancelled();
      const T* row = cache.row(i);
      T correlation = set_start[i];
      for (Index k = i; k < code.size(); ++k) correlation -= row[k] * code.values[k];
      for (Index k = 0; k < active.size(); ++k) {
        correlation -= row[active.atoms()[k]] * active.values()[k];
      }
      add_atom(i, get_row, correlation, code.values[i], set_weights.data());
    }
  }

  Index solve_set_by_active_set(bool resume, R absolute_tolerance, Index max_iterations,
                                Code<T>& code) {
    if (resume) {
      std::iota(active.atoms(), active.atoms() + active.size(), 0);
      std::fill_n(set_weights.begin(), active.size(), R(0));
    } else {
      rebuild_active_set(code);
    }
    const Index steps = run_active_set(
        set_start.data(), std::ssize(set_start), [&](Index i) { return cache.row(i); },
        absolute_tolerance, max_iterations, set_correlations.data());
    active.write(code);
    for (auto& atom : code.atoms) atom = set[atom];
    return steps;
  }

  /// The active-set method on all atoms at once, reading the rows of G in place.
  Index solve_all_by_active_set(const Quadratic<T>& problem, R absolute_tolerance, Code<T>& code) {
    set_weights = weights;
    rows.clear();
    const Index steps = run_active_set(
        problem.start, pad_length(atom_count), [&](Index j) { return problem.gram[j]; },
        absolute_tolerance, options.max_iterations, correlations.data());
    active.write(code);
    return steps;
  }

  SolveOptions make_options(Index max_iterations) const {
    return {options.nonnegative, options.tolerance, max_iterations};
  }

  Index solve_set_by_fista(R absolute_tolerance, Index max_iterations, Code<T>& code) {
    const Index count = std::ssize(set);
    std::vector<R> set_norms(count);
    for (Index i = 0; i < count; ++i) set_norms[i] = std::sqrt(std::max(cache.diagonal(i), R(0)));
    set_code.assign(code.values.begin(), code.values.end());
    set_code.resize(count);
    const auto correlate_set = [&](const T* point, T* out) {
      scratch.assign(point, count);
      rows.resize(scratch.size());
      for (Index k = 0; k < scratch.size(); ++k) rows[k] = cache.row(scratch.atoms[k]);
      compute_combination<T>({set_start.data(), rows.data(), scratch.values.data(), scratch.size()},
                             pad_length(count), set_correlations.data());
      std::copy_n(set_correlations.data(), count, out);
    };
    const Outcome outcome =
        run_fista<T>(correlate_set, set_norms, penalty, make_options(max_iterations),
                     absolute_tolerance, set_code.data());
    code.assign(set_code.data(), count);
    for (auto& atom : code.atoms) atom = set[atom];
    return outcome.iterations;
  }

  Outcome solve_all_by_fista(const Quadratic<T>& problem, R absolute_tolerance,
                             Index max_iterations, Code<T>& code) {
    set_code.resize(atom_count);
    code.expand(set_code.data(), atom_count);
    const auto correlate_all = [&](const T* point, T* out) {
      scratch.assign(point, atom_count);
      correlate(problem, scratch, correlations.data());
      std::copy_n(correlations.data(), atom_count, out);
    };
    const Outcome outcome =
        run_fista<T>(correlate_all, norms, penalty, make_options(max_iterations),
                     absolute_tolerance, set_code.data());
    code.assign(set_code.data(), atom_count);
    return outcome;
  }

  /// |y|, or an estimate of it from the correlations and the code.
  R estimate_signal_norm(const Quadratic<T>& problem, const Code<T>& code) const {
    R scale = R(problem.signal_norm);
    if (scale > 0) return scale;
    for (Index j = 0; j < atom_count; ++j) {
      scale = std::max(scale, magnitude(correlations[j]) * weights[j]);
    }
    for (Index k = 0; k < code.size(); ++k) {
      scale = std::max(scale, magnitude(code.values[k]) * norms[code.atoms[k]]);
    }
    return scale;
  }

  Outcome solve(const Quadratic<T>& problem, Code<T>& code) {
    bool exact = method == LassoMethod::fastest && !kIsComplex<T>;
    bool resume = code.size() == 0;
    Index iterations = 0;
    active.clear();
    cache.clear();
    if (exact && resume && problem.gram.first && atom_count <= kMaxAtomsWithoutWorkingSet) {
      if constexpr (!kIsComplex<T>) {
        iterations =
            solve_all_by_active_set(problem, kRoundingError<T> * R(problem.signal_norm), code);
      }
    } else {
      correlate(problem, code, correlations.data());
    }
    const R scale = estimate_signal_norm(problem, code);
    const R absolute_tolerance =
        scale * (kRoundingError<T> + R(kMinRelativePenalty * options.tolerance));
    for (int stall_count = 0;;) {
      R rounding;
      const R support_error = compute_support_error(code, rounding),
              inactive_error = score_inactive_atoms(code);
      // Twice the tolerance of a subproblem, so that rounding cannot invalidate its solution.
      const R error = std::max(support_error, inactive_error),
              threshold = 2 * (absolute_tolerance + rounding);
      const Index max_iterations = options.max_iterations - iterations;
      if (!(error > threshold) || max_iterations <= 0) return {iterations, error <= threshold};

      const Index min_candidate_count =
          (exact ? kMinActiveSetCandidateCount : kMinFistaCandidateCount) /
          (problem.gram.first && atom_count <= kMaxAtomsWithoutWorkingSet ? 4 : 1);
      const Index candidate_count =
          pad_length(code.size() + std::max(min_candidate_count, code.size() / 2)) - code.size();
      select_working_set(code, candidate_count, 0, inactive_error);
      if (std::ssize(set) > kMaxWorkingSetSize || (!problem.gram.first && !problem.gram_rows)) {
        const Outcome rest = solve_all_by_fista(problem, absolute_tolerance, max_iterations, code);
        return {iterations + rest.iterations, rest.converged};
      }
      restrict_to_set(problem, code);
      // Drift on the support is corrected by refactoring it; if that keeps failing, by FISTA.
      resume = resume && support_error <= threshold;
      exact = exact && stall_count < 4 && code.size() <= kMaxActiveSetSize;
      Index steps = 0;
      if (!exact) {
        const R inexact_tolerance = inactive_error > threshold ? R(kSubproblemAccuracy) * error : 0;
        steps = solve_set_by_fista(std::max(absolute_tolerance, inexact_tolerance), max_iterations,
                                   code);
      } else if constexpr (!kIsComplex<T>) {
        steps = solve_set_by_active_set(resume, kRoundingError<T> * scale + rounding,
                                        max_iterations, code);
        stall_count = steps > 1 && resume ? 0 : stall_count + 1;
        resume = true;
      }
      iterations += std::max<Index>(steps, 1);
      throw_if_cancelled();
      correlate(problem, code, correlations.data());
    }
  }
};

template <class T>
LassoSolver<T>::LassoSolver(std::span<const Real<T>> norms, LassoMethod method,
                            const SolveOptions& options)
    : state_(new State{{norms.begin(), norms.end()}, method, options}) {
  for (Index j = 0; j < std::ssize(norms); ++j)
    state_->weights[j] = norms[j] > 0 ? 1 / norms[j] : 0;
}

template <class T>
LassoSolver<T>::LassoSolver(LassoSolver&& other) noexcept : state_(std::move(other.state_)) {}

template <class T>
LassoSolver<T>::~LassoSolver() {}

template <class T>
Outcome LassoSolver<T>::solve(const Quadratic<T>& problem, double penalty, Code<T>& code) {
  // Any penalty this large gives a zero code, and it stays finite through the solvers' sums.
  const double largest = std::sqrt(std::numeric_limits<Real<T>>::max());
  state_->penalty = static_cast<Real<T>>(std::min(penalty, largest));
  return state_->solve(problem, code);
}

// Member by member, since the active-set parts of State exist for real numbers only.
#define INSTANTIATE(T)                                                        \
  template LassoSolver<T>::LassoSolver(std::span<const Real<T>>, LassoMethod, \
                                       const SolveOptions&);                  \
  template LassoSolver<T>::LassoSolver(LassoSolver&&) noexcept;               \
  template LassoSolver<T>::~LassoSolver();                                    \
  template Outcome LassoSolver<T>::solve(const Quadratic<T>&, double, Code<T>&);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo::sparse
