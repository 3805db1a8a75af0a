// CoSaMP (Needell and Tropp 2009): join the 2K atoms that best match the residual to the support,
// fit by least squares, and keep the K largest. Here the kept atoms are then refitted, so that the
// residual falls in every iteration that is accepted.
#include <numeric>

#include "runtime/threads.hpp"
#include "sparse/checks.hpp"
#include "sparse/lasso.hpp"
#include "sparse/omp.hpp"
#include "sparse/precision.hpp"

namespace sparsetomo {
namespace sparse {
namespace {

constexpr int kMaxIterations = 200;

/// The positions of the largest positive scores, at most `count` of them.
template <class R>
std::vector<std::int32_t> find_largest_scores(const std::vector<R>& scores, Index count) {
  std::vector<std::int32_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Index j) { return !(scores[j] > 0); });
  count = std::min(count, std::ssize(order));
  std::partial_sort(order.begin(), order.begin() + count, order.end(), [&](Index i, Index j) {
    return std::pair(-scores[i], i) < std::pair(-scores[j], j);
  });
  order.resize(count);
  return order;
}

template <class T>
class CosampCoder final : public Coder<T> {
 public:
  using R = Real<T>;

  CosampCoder(const Atoms<T>& atoms, const GreedyOptions& options)
      : atoms_(atoms), options_(options), residual_(atoms.length()), correlations_(atoms.count()) {}

  bool encode(const Signal<T>& signal, Code<T>& code) override {
    const Index limit = get_max_atom_count(options_, atoms_.length(), atoms_.count());
    // With a tolerance the sparsity is not known, so it grows until the tolerance is met.
    Index nonzeros = options_.tolerance ? 1 : limit;
    R error = update_residual(signal, code);
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      throw_if_cancelled();
      if (is_within_tolerance(error, signal, options_)) return true;
      Code<T> next = run_iteration(signal, code, nonzeros);
      const R next_error = update_residual(signal, next);
      if (next_error < error - kRoundingError<T> * signal.norm) {
        code = std::move(next);
        error = next_error;
      } else if (nonzeros < limit) {
        nonzeros = std::min(limit, nonzeros + 1 + nonzeros / 8);
        update_residual(signal, code);
        iteration = 0;
      } else {
        return options_.nonzeros.has_value();
      }
    }
    return false;
  }

 private:
  R update_residual(const Signal<T>& signal, const Code<T>& code) {
    atoms_.compute_residual(signal.values, code, residual_.data());
    return std::sqrt(Products<T>::compute_energy(residual_.data(), atoms_.length()));
  }

  /// Least squares on the chosen atoms. OMP run to the end is that, and skips dependent atoms.
  Code<T> fit_least_squares(const Signal<T>& signal,
                            const std::vector<std::int32_t>& selected) const {
    Code<T> code;
    if (selected.empty()) return code;
    const GramTable<T> table(atoms_, selected);
    Buffer<T> correlations(table.gram.stride);
    Products<T>::dot_rows(table.atoms, signal.values, correlations.data());
    const Signal<T> input{0, signal.values, signal.norm, correlations.data()};
    if (options_.nonnegative) {
      LassoCoder<T>(nullptr, &table, LassoMethod::fastest, 0, {true, 0}).encode(input, code);
    } else {
      make_batch_omp(table, {std::ssize(selected)})->encode(input, code);
    }
    for (auto& atom : code.atoms) atom = selected[atom];
    return code;
  }

  Code<T> run_iteration(const Signal<T>& signal, const Code<T>& code, Index nonzeros) {
    const auto norms = atoms_.norms();
    atoms_.correlate(residual_.data(), correlations_.data());
    std::vector<R> scores(atoms_.count());
    for (Index j = 0; j < atoms_.count(); ++j) {
      if (norms[j] > 0)
        scores[j] = get_constrained_magnitude(correlations_[j], options_.nonnegative) / norms[j];
    }
    for (const auto atom : code.atoms) scores[atom] = 0;
    auto selected = find_largest_scores(scores, 2 * nonzeros);
    selected.insert(selected.end(), code.atoms.begin(), code.atoms.end());
    const Code<T> merged = fit_least_squares(signal, selected);
    if (merged.size() <= nonzeros) return merged;
    scores.resize(merged.size());
    for (Index k = 0; k < merged.size(); ++k) {
      scores[k] = magnitude(merged.values[k]) * norms[merged.atoms[k]];
    }
    selected = find_largest_scores(scores, nonzeros);
    for (auto& position : selected) position = merged.atoms[position];
    return fit_least_squares(signal, selected);
  }

  const Atoms<T>& atoms_;
  GreedyOptions options_;
  Buffer<T> residual_, correlations_;
};

}  // namespace
}  // namespace sparse

template <class T>
Codes<T> cosamp(const Dictionary<T>& dictionary, MatrixView<T> signals,
                const GreedyOptions& options, const Hooks& hooks) {
  using namespace sparse;
  const RunScope scope(hooks);
  check_options<T>(options);
  require(!options.order_recursive, "order_recursive is an option of omp, not of cosamp");
  const auto solve = [&]<class U>(const Atoms<U>& atoms, MatrixView<U> rows) {
    return encode_signals<U>(atoms, rows, 0, [&](const auto*) {
      return std::make_unique<CosampCoder<U>>(atoms, options);
    });
  };
  return solve_in_sufficient_precision(Atoms<T>(dictionary), signals, false, solve);
}

#define INSTANTIATE(T)                                                                   \
  template Codes<T> cosamp<T>(const Dictionary<T>&, MatrixView<T>, const GreedyOptions&, \
                              const Hooks&);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo
