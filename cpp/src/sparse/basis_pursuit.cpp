// The least |s|_1 with |y - A s| <= noise, as a short sequence of warm-started lassos.
#include "runtime/threads.hpp"
#include "sparse/checks.hpp"
#include "sparse/lasso.hpp"
#include "sparse/precision.hpp"

namespace sparsetomo {
namespace sparse {
namespace {

constexpr int kMaxOuterIterations = 100;
// A warm start stays useful while the penalty falls by no more than this in a iteration.
constexpr double kMaxPenaltyReduction = 4;
// Below this noise, relative to the signal, the final penalty is near single-precision rounding.
constexpr double kMinSinglePrecisionNoise = 1e-2;

template <class T>
class BasisPursuitCoder final : public Coder<T> {
 public:
  BasisPursuitCoder(const Atoms<T>& atoms, const GramTable<T>* table, double noise,
                    double input_rounding, const SolveOptions& options)
      : atoms_(atoms),
        table_(table),
        unscaled_noise_(noise),
        relative_margin_(options.tolerance + 16 * kRoundingError<T> + input_rounding),
        options_(options),
        lasso_(&atoms, table, LassoMethod::fastest, 0, options),
        residual_(atoms.length()),
        correlations_(pad_length(atoms.count())) {}

  bool encode(const Signal<T>& signal, Code<T>& code) override {
    noise_ = unscaled_noise_ * signal.scale;
    if (signal.norm <= noise_) return true;
    atoms_.correlate(signal.values, correlations_.data());
    double penalty = 0;
    for (const T value : correlations_) {
      penalty = std::max<double>(penalty, get_constrained_magnitude(value, options_.nonnegative));
    }
    if (penalty == 0) return false;
    margin_ = relative_margin_ * signal.norm;
    iterations_ = 0;
    if (noise_ > margin_) return solve_for_noise_level(signal, penalty, code);
    const bool converged = solve_equality_constrained(signal, penalty, code);
    remove_negligible_atoms(code);
    return converged;
  }

 private:
  /// Solves the lasso for `target`, and returns the norm of the residual of `signal`.
  double solve(const Signal<T>& signal, const Signal<T>& target, double penalty, Code<T>& code) {
    const Outcome outcome = lasso_.solve(target, penalty, code);
    lasso_converged_ = outcome.converged;
    iterations_ += outcome.iterations;
    atoms_.compute_residual(signal.values, code, residual_.data());
    return std::sqrt(Products<T>::compute_energy(residual_.data(), atoms_.length()));
  }

  /// Whether a discrepancy that the iterations could not remove is within what the lasso's rounding
  /// causes.
  static bool is_rounding_error(double discrepancy, const Signal<T>& signal) {
    return discrepancy <= 256 * kRoundingError<T> * signal.norm;
  }

  /// Atoms that the last lasso still held can tend to zero as its bias is removed.
  void remove_negligible_atoms(Code<T>& code) const {
    Index kept = 0;
    for (Index k = 0; k < code.size(); ++k) {
      if (magnitude(code.values[k]) * atoms_.norms()[code.atoms[k]] < margin_ / 100) continue;
      code.atoms[kept] = code.atoms[k];
      code.values[kept++] = code.values[k];
    }
    code.atoms.resize(kept);
    code.values.resize(kept);
  }

  bool can_continue(int iteration) const {
    return iteration < kMaxOuterIterations && iterations_ < options_.max_iterations;
  }

  // The answer is the lasso's at the penalty whose residual equals the noise. While the support
  // is unchanged, |r|^2 is affine in penalty^2, so a secant step in those variables is exact.
  bool solve_for_noise_level(const Signal<T>& signal, double max_penalty, Code<T>& code) {
    double low = 0, high = max_penalty, previous_penalty = max_penalty,
           previous_error = signal.norm;
    double penalty = max_penalty * std::max(noise_ / signal.norm, 1 / kMaxPenaltyReduction);
    for (int iteration = 0; can_continue(iteration); ++iteration) {
      const double error = solve(signal, signal, penalty, code);
      if (std::abs(error - noise_) <= margin_) return lasso_converged_;
      (error > noise_ ? high : low) = penalty;
      if (high < kRoundingError<T> * max_penalty) break;
      const double slope =
          (abs2(penalty) - abs2(previous_penalty)) / (abs2(error) - abs2(previous_error));
      const double secant = std::sqrt(abs2(penalty) + slope * (abs2(noise_) - abs2(error)));
      previous_penalty = penalty;
      previous_error = error;
      const double lower_limit = std::max(low, high / kMaxPenaltyReduction);
      penalty = secant > lower_limit && secant < high ? secant
                : low > 0                             ? (low + high) / 2
                                                      : lower_limit;
    }
    return lasso_converged_ && is_rounding_error(std::abs(previous_error - noise_), signal);
  }

  // The method of multipliers, or Bregman iteration (Yin, Osher, Goldfarb and Darbon 2008): the
  // residual is added back to the target, which removes the lasso's bias at a fixed penalty.
  // Any lasso solution that fits y exactly is then optimal.
  bool solve_equality_constrained(const Signal<T>& signal, double max_penalty, Code<T>& code) {
    const Index length = atoms_.length();
    std::vector<T> multiplier(length), target(length);
    double penalty = max_penalty / kMaxPenaltyReduction, previous_error = signal.norm;
    for (int iteration = 0; can_continue(iteration) && penalty > kRoundingError<T> * max_penalty;
         ++iteration) {
      for (Index m = 0; m < length; ++m) target[m] = signal.values[m] + multiplier[m];
      if (table_) Products<T>::dot_rows(table_->atoms, target.data(), correlations_.data());
      const double error =
          solve(signal, {0, target.data(), signal.norm, correlations_.data()}, penalty, code);
      if (error <= margin_) return lasso_converged_;
      const double reduction =
          error > previous_error / kMaxPenaltyReduction ? 1 / kMaxPenaltyReduction : 1;
      for (Index m = 0; m < length; ++m)
        multiplier[m] = Real<T>(reduction) * (multiplier[m] + residual_[m]);
      penalty *= reduction;
      previous_error = error;
    }
    return lasso_converged_ && is_rounding_error(previous_error, signal);
  }

  const Atoms<T>& atoms_;
  const GramTable<T>* table_;
  double unscaled_noise_, noise_ = 0;
  double relative_margin_;
  SolveOptions options_;
  LassoCoder<T> lasso_;
  Buffer<T> residual_, correlations_;
  double margin_ = 0;
  Index iterations_ = 0;
  bool lasso_converged_ = false;
};

}  // namespace
}  // namespace sparse

template <class T>
Codes<T> basis_pursuit(const Dictionary<T>& dictionary, MatrixView<T> signals, double noise,
                       const SolveOptions& options, const Hooks& hooks) {
  using namespace sparse;
  const RunScope scope(hooks);
  check_nonnegative(noise, "noise");
  check_options<T>(options);
  const bool needs_double =
      kIsSingle<T> && noise < kMinSinglePrecisionNoise * find_max_row_norm(signals);
  const auto solve = [&]<class U>(const Atoms<U>& atoms, MatrixView<U> rows) {
    // The rounding of single-precision input must not count as a failure to fit it.
    const double input_rounding = 16 * (kRoundingError<T> - kRoundingError<U>);
    return encode_signals<U>(atoms, rows, 30, [&](const auto* table) {
      return std::make_unique<BasisPursuitCoder<U>>(atoms, table, noise, input_rounding, options);
    });
  };
  return solve_in_sufficient_precision(Atoms<T>(dictionary, kLassoProbeCount), signals,
                                       needs_double, solve);
}

#define INSTANTIATE(T)                                                            \
  template Codes<T> basis_pursuit<T>(const Dictionary<T>&, MatrixView<T>, double, \
                                     const SolveOptions&, const Hooks&);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo
