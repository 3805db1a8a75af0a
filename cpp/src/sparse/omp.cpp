// Orthogonal matching pursuit. The Gram matrix of batch_omp.cpp costs the square of the atom count;
// correlating the residuals in every step, as here, is linear in it. A cost model chooses.
#include "sparse/omp.hpp"

#include "runtime/threads.hpp"
#include "sparse/checks.hpp"
#include "sparse/precision.hpp"
#include "sparse/residual_pursuit.hpp"

namespace sparsetomo {
namespace sparse {
namespace {

constexpr Index kResidualBlockSize = 24;
// Quantizing a matrix costs about as much as this many matrix-vector products save.
constexpr double kMinQuantizedProducts = 16;
// The bound on the quantization error grows with the length, and must stay far below 1.
constexpr Index kMaxQuantizedLength = 1 << 16;

/// Advances the pursuits of a block of signals together.
template <class T>
class ResidualOmp final : public Coder<T> {
 public:
  ResidualOmp(const Atoms<T>& atoms, const QuantizedAtoms* quantized, const GreedyOptions& options)
      : atoms_(atoms), quantized_(quantized), options_(options) {
    for (const Real<T> norm : atoms.norms()) {
      weights_.push_back(norm > 0 ? 1 / (norm * std::sqrt(1 + kRidge<T>)) : 0);
    }
  }

  bool encode(const Signal<T>& signal, Code<T>& code) override {
    return encode_block({&signal, 1}, &code) == 1;
  }

  Index encode_block(std::span<const Signal<T>> signals, Code<T>* codes) override {
    while (pursuits_.size() < signals.size()) pursuits_.emplace_back(atoms_, weights_, options_);
    for (size_t i = 0; i < signals.size(); ++i) {
      if (pursuits_[i].start_signal(signals[i], codes[i])) running_.push_back(&pursuits_[i]);
    }
    while (!running_.empty()) {
      throw_if_cancelled();
      quantized_ ? find_candidates() : correlate_residuals();
      Index running_count = 0;
      for (Index i = 0; i < std::ssize(running_); ++i) {
        ResidualPursuit<T>* pursuit = running_[i];
        if (quantized_ ? pursuit->add_best_atom(candidates_[i])
                       : pursuit->add_best_atom(correlations_[i])) {
          running_[running_count++] = pursuit;
        }
      }
      running_.resize(running_count);
    }
    return std::count_if(pursuits_.begin(), pursuits_.begin() + signals.size(),
                         [](const auto& pursuit) { return pursuit.has_converged(); });
  }

 private:
  void correlate_residuals() {
    const Index count = std::ssize(running_);
    residuals_.grow(count, atoms_.length());
    correlations_.grow(count, atoms_.count());
    for (Index i = 0; i < count; ++i) {
      std::copy_n(running_[i]->get_residual(), atoms_.length(), residuals_[i]);
    }
    atoms_.correlate_block(residuals_.part(0, count), correlations_.part(0, count));
  }

  void find_candidates() {
    if constexpr (!kIsComplex<T>) {
      const Index count = std::ssize(running_);
      quantized_residuals_.grow(count, quantized_->get_padded_length());
      if (std::ssize(candidates_) < count) candidates_.resize(count);
      for (Index i = 0; i < count; ++i) {
        QuantizedAtoms::quantize_signal(running_[i]->get_residual(), atoms_.length(),
                                        running_[i]->get_residual_norm(), quantized_residuals_[i]);
      }
      quantized_->find_candidates(quantized_residuals_.part(0, count), options_.nonnegative,
                                  std::span(candidates_).first(count));
    }
  }

  const Atoms<T>& atoms_;
  const QuantizedAtoms* quantized_;
  GreedyOptions options_;
  std::vector<Real<T>> weights_;
  std::vector<ResidualPursuit<T>> pursuits_;
  std::vector<ResidualPursuit<T>*> running_;
  Table<T> residuals_, correlations_;
  Table<std::int16_t> quantized_residuals_;
  std::vector<std::vector<Candidate>> candidates_;
};

/// Compares the two algorithms' times, in multiply-adds of a matrix product in T. The constants
/// were fitted to the shapes of test_omp_scaling in bench/test_sparse.py.
template <class T>
bool is_gram_faster(const Atoms<T>& atoms, double signal_count, double step_count, bool quantized) {
  const double length = atoms.length(), count = atoms.count();
  const double gram_cost = count * count * (length / 2 + 100) +
                           signal_count * count * (length + step_count * (step_count + 10));
  const double cost_per_atom = quantized ? 2 * length / sizeof(T) + 3 : 1.3 * length + 30;
  const double refit_cost = 1e4 + 12 * length * step_count;
  return gram_cost < signal_count * step_count * (count * cost_per_atom + refit_cost);
}

template <class T>
Codes<T> solve_omp(const Atoms<T>& atoms, MatrixView<T> signals, const GreedyOptions& options) {
  const double step_count = std::min(options.nonzeros.value_or(16), atoms.length());
  const bool can_quantize = atoms.is_matrix() && !kIsComplex<T> && !options.order_recursive &&
                            atoms.length() <= kMaxQuantizedLength &&
                            signals.rows * step_count >= kMinQuantizedProducts;
  std::optional<GramTable<T>> table;
  std::optional<QuantizedAtoms> quantized;
  if (signals.rows > 1 && !options.nonnegative && atoms.can_store_gram() &&
      is_gram_faster(atoms, signals.rows, step_count, can_quantize)) {
    table.emplace(atoms);
  } else if constexpr (!kIsComplex<T>) {
    if (can_quantize) quantized.emplace(atoms);
  }
  const auto make_coder = [&] {
    std::unique_ptr<Coder<T>> coder =
        std::make_unique<ResidualOmp<T>>(atoms, quantized ? &*quantized : nullptr, options);
    return table ? make_batch_omp(*table, options, std::move(coder)) : std::move(coder);
  };
  BatchEncoder<T> batch{atoms.count(), table ? &*table : nullptr, make_coder, atoms.is_matrix()};
  // Each signal of a block holds its support, and up to three rows of correlations.
  const double signal_size = step_count * atoms.length() + (quantized ? 0 : 3 * atoms.count());
  if (atoms.is_matrix()) {
    batch.residual_block_size = Index(std::clamp<double>(4e6 / signal_size, 1, kResidualBlockSize));
  }
  return batch.encode(signals);
}

}  // namespace
}  // namespace sparse

template <class T>
Codes<T> omp(const Dictionary<T>& dictionary, MatrixView<T> signals, const GreedyOptions& options,
             const Hooks& hooks) {
  using namespace sparse;
  const RunScope scope(hooks);
  check_options<T>(options);
  return solve_in_sufficient_precision(
      Atoms<T>(dictionary), signals, false,
      [&](const auto& atoms, auto rows) { return solve_omp(atoms, rows, options); });
}

#define INSTANTIATE(T) \
  template Codes<T> omp<T>(const Dictionary<T>&, MatrixView<T>, const GreedyOptions&, const Hooks&);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo
