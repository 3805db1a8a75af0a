// Orthogonal matching pursuit for one signal, on its explicit residual. The caller correlates the
// residual with the dictionary, which lets it do so for many signals in one matrix product.
#pragma once

#include "sparse/active_set.hpp"
#include "sparse/correlations.hpp"
#include "sparse/greedy.hpp"
#include "sparse/quantized_atoms.hpp"

namespace sparsetomo::sparse {

template <class T>
class ResidualPursuit {
 public:
  using R = Real<T>;

  /// `weights` are the reciprocals of the atoms' norms, and 0 for a zero atom.
  ResidualPursuit(const Atoms<T>& atoms, std::span<const R> weights, const GreedyOptions& options)
      : atoms_(atoms),
        weights_(weights),
        options_(options),
        length_(atoms.length()),
        max_atom_count_(get_max_atom_count(options, length_, atoms.count())),
        residual_(length_) {}

  /// Starts on `signal`, whose code is kept up to date in `code`. This and the `add_best_atom`
  /// functions return whether another step is required.
  bool start_signal(const Signal<T>& signal, Code<T>& code) {
    signal_ = signal;
    code_ = &code;
    code.clear();
    active_.clear();
    excluded_.clear();
    if (options_.order_recursive) projected_weights_.assign(weights_.begin(), weights_.end());
    energy_reduction_ = 0;
    step_count_ = 0;
    residual_norm_ = update_residual();
    return !is_tolerance_met();
  }

  const T* get_residual() const { return residual_.data(); }
  R get_residual_norm() const { return residual_norm_; }
  bool has_converged() const {
    return is_tolerance_met() || !options_.tolerance || options_.nonzeros == code_->size();
  }

  /// Chooses among all atoms, given their correlations with the residual.
  bool add_best_atom(const T* correlations) {
    const Index count = atoms_.count();
    if (options_.order_recursive) update_projected_weights(correlations);
    const R* weights = options_.order_recursive ? projected_weights_.data() : weights_.data();
    ArgMax<R> best;
    for (Index j = 0; j < count; ++j) {
      const R score = get_constrained_magnitude(correlations[j], options_.nonnegative) * weights[j];
      if (score > best.best.score && !is_excluded(j)) [[unlikely]]
        best.update_maximum(j, score);
    }
    const auto [atom, score] = best.get_maximum();
    return score > 0 && add_atom(atom, correlations[atom]);
  }

  /// Chooses among `candidates`, whose correlations are computed here.
  bool add_best_atom(std::span<const Candidate> candidates) {
    ScoredAtom<R> best{0, 0};
    T best_correlation{};
    for (const Candidate& candidate : candidates) {
      if (is_excluded(candidate.atom)) continue;
      T correlation;
      Products<T>::dot_rows(load_atom(candidate.atom), residual_.data(), &correlation);
      const R score =
          get_constrained_magnitude(correlation, options_.nonnegative) * weights_[candidate.atom];
      if (score > best.score) best = {candidate.atom, score}, best_correlation = correlation;
    }
    return best.score > 0 && add_atom(best.atom, best_correlation);
  }

 private:
  bool is_excluded(Index atom) const { return std::ranges::count(excluded_, atom) > 0; }
  bool is_tolerance_met() const { return is_within_tolerance(residual_norm_, signal_, options_); }

  /// Returns the residual's norm.
  R update_residual() {
    std::copy_n(signal_.values, length_, residual_.data());
    for (Index k = 0; k < active_.size(); ++k) {
      Products<T>::add_scaled(-active_.values()[k], support_[k], length_, residual_.data());
    }
    return std::sqrt(Products<T>::compute_energy(residual_.data(), length_));
  }

  // The residual moved along the newest basis vector, so the change in an atom's correlation
  // gives the fraction of its energy that lies along that vector.
  void update_projected_weights(const T* correlations) {
    for (Index j = 0; energy_reduction_ > 0 && j < atoms_.count(); ++j) {
      const T change = (previous_correlations_[j] - correlations[j]) * projected_weights_[j];
      projected_weights_[j] /= std::sqrt(std::max(1 - abs2(change) / energy_reduction_, kRidge<T>));
    }
    previous_correlations_.assign(correlations, correlations + atoms_.count());
  }

  /// Copies an atom to the row of `support_` after the last active atom.
  Rows<T> load_atom(std::int32_t atom) {
    const Index size = active_.size();
    if (size >= support_.count) support_.grow(std::min(max_atom_count_, 2 * size + 8), length_);
    if (atom != loaded_atom_ || size != loaded_row_) {
      atoms_.gather_atoms({&atom, 1}, support_.part(size, size + 1));
    }
    loaded_atom_ = atom;
    loaded_row_ = size;
    return support_.part(size, size + 1);
  }

  bool add_atom(Index atom, T correlation) {
    const R rounding_error = kRoundingError<T> * signal_.norm;
    if (!(get_constrained_magnitude(correlation, options_.nonnegative) >
          rounding_error * atoms_.norms()[atom])) {
      return false;
    }
    excluded_.push_back(atom);
    refit_with_atom(atom, correlation);
    // The residual can rise only if the atom depends on the support to within rounding error.
    const R norm = update_residual();
    if (!(norm <= residual_norm_ + rounding_error)) return false;
    residual_norm_ = norm;
    active_.write(*code_);
    // With signs constrained atoms also leave, so there can be more steps than atoms.
    return !is_tolerance_met() && active_.size() < max_atom_count_ &&
           ++step_count_ < 4 * max_atom_count_ + 16;
  }

  void refit_with_atom(Index atom, T correlation) {
    const T* values = load_atom(static_cast<std::int32_t>(atom))[0];
    loaded_atom_ = -1;
    Products<T>::dot_rows(support_.part(0, active_.size()), values, active_.inner_products());
    const R energy = Products<T>::compute_energy(values, length_);
    if (!options_.nonnegative) {
      energy_reduction_ = active_.add_unconstrained_atom(atom, energy, correlation);
      // One step of iterative refinement recovers the digits that the normal equations lose.
      update_residual();
      Products<T>::dot_rows(support_.part(0, active_.size()), residual_.data(),
                            active_.inner_products());
      active_.refine_solution();
    } else if constexpr (!kIsComplex<T>) {
      active_.add_signed_atom(atom, energy, correlation, 0, 0, [&](Index k, Index last) {
        std::erase(excluded_, active_.atoms()[k]);
        if (k != last) std::copy_n(support_[last], length_, support_[k]);
        std::copy_n(support_[last + 1], length_, support_[last]);
      });
    }
  }

  const Atoms<T>& atoms_;
  std::span<const R> weights_;
  GreedyOptions options_;
  Index length_, max_atom_count_;
  Signal<T> signal_{};
  Code<T>* code_ = nullptr;
  Buffer<T> residual_;
  R residual_norm_ = 0;
  // By how much the last step lowered the residual's energy.
  R energy_reduction_ = 0;
  Index step_count_ = 0;
  ActiveSet<T> active_;
  Table<T> support_;
  Index loaded_atom_ = -1, loaded_row_ = 0;
  // The atoms in the support, and those found to depend on it.
  std::vector<Index> excluded_;
  // For order_recursive: 1 / the norm of each atom's part outside the span of the support.
  std::vector<R> projected_weights_;
  std::vector<T> previous_correlations_;
};

}  // namespace sparsetomo::sparse
