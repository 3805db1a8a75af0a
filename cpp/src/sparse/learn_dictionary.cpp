// Feeds a matrix or a stream of samples to the Learner, in batches.
#include <numeric>

#include "runtime/threads.hpp"
#include "sparse/checks.hpp"
#include "sparse/learner.hpp"

namespace sparsetomo {
namespace sparse {
namespace {

template <class T>
using Single = std::conditional_t<kIsComplex<T>, std::complex<float>, float>;

template <class T>
void check_learning(const LearnOptions& options) {
  require(options.atoms >= 1 && options.atoms <= 1 << 16, "atoms must be from 1 to 65536, not ",
          options.atoms);
  check_nonnegative(options.penalty.value_or(1), "penalty");
  require(options.penalty.value_or(1) > 0,
          "penalty must be above 0, or nothing makes the codes sparse");
  require(options.epochs >= 1 && options.epochs <= 1e6, "epochs must be from 1 to 1000000, not ",
          options.epochs);
  require(options.batch >= 0 && options.batch <= 1 << 20, "batch must be at most 2^20, not ",
          options.batch);
  check_sign_constraint<T>(options.nonnegative);
}

/// An update costs about as much as coding atoms / 2 samples, and more frequent ones gained little.
/// A small dictionary takes larger batches, to keep threads busy, if that leaves 32 updates.
Index choose_batch_size(const LearnOptions& options, Index samples) {
  if (options.batch > 0) return options.batch;
  constexpr Index kDefaultBatchSize = 384;
  return std::max(options.atoms / 2, samples > 0
                                         ? std::clamp<Index>(samples / 32, 24, kDefaultBatchSize)
                                         : kDefaultBatchSize);
}

template <class T>
void check_learning_memory(const LearnOptions& options, Index length, Index batch) {
  require(length > 0, "samples is empty");
  const double rows = 4.0 * options.atoms + batch;
  require_memory(sizeof(T) * (2.0 * options.atoms * options.atoms + rows * length),
                 "learning this many atoms");
}

/// Appends a row of `values` to `out`, in single precision and with zeros where it is missing.
template <class T>
void append_sample(MatrixView<T> values, MatrixView<std::uint8_t> known, Index row,
                   Samples<Single<T>>& out) {
  const Index length = values.cols;
  out.values.cols = length;
  out.values.values.resize(++out.values.rows * length);
  Single<T>* sample = &out.values(out.values.rows - 1, 0);
  for (Index m = 0; m < length; ++m) sample[m] = static_cast<Single<T>>(values(row, m));
  if (known.values) {
    out.known.cols = length;
    ++out.known.rows;
    for (Index m = 0; m < length; ++m) {
      out.known.values.push_back(known(row, m));
      if (!known(row, m)) sample[m] = 0;
    }
  }
  check_energy<float>(Products<Single<T>>::compute_energy(sample, length), "samples");
}

template <class T>
void learn_and_clear(Learner<T>& learner, Samples<T>& batch) {
  if (batch.values.rows > 0) learner.learn(batch);
  batch.values.rows = batch.known.rows = 0;
  batch.known.values.clear();
}

template <class T>
Matrix<T> extract_dictionary(const Learner<Single<T>>& learner, const LearnOptions& options) {
  require(learner.has_learned(), "nothing was learned: ",
          options.penalty ? "the penalty gives every sample a code of zero, so lower it"
                          : "the samples are zero, or too small for single precision");
  const auto atoms = learner.atoms();
  Matrix<T> dictionary(atoms.length, atoms.count);
  std::vector<T> atom(atoms.length);
  for (Index j = 0; j < atoms.count; ++j) {
    std::copy_n(atoms[j], atoms.length, atom.begin());
    const Real<T> norm = std::sqrt(Products<T>::compute_energy(atom.data(), atoms.length));
    for (Index m = 0; m < atoms.length; ++m) dictionary(m, j) = atom[m] / norm;
  }
  return dictionary;
}

/// Fisher-Yates, written out because std::shuffle differs between standard libraries.
void shuffle_indices(std::vector<Index>& order, std::mt19937_64& random) {
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random() % i]);
}

}  // namespace
}  // namespace sparse

template <class T>
Matrix<T> learn_dictionary(MatrixView<T> samples, const LearnOptions& options,
                           MatrixView<std::uint8_t> known, const Hooks& hooks) {
  using namespace sparse;
  const RunScope scope(hooks);
  check_learning<T>(options);
  require(samples.rows > 0, "samples is empty");
  require(!known.values || (known.rows == samples.rows && known.cols == samples.cols),
          "known must have the shape of samples");
  require(!known.values ||
              std::any_of(known.values, known.values + known.rows * known.cols, std::identity()),
          "known is false everywhere");
  const Index total = options.epochs * samples.rows, size = choose_batch_size(options, total);
  check_learning_memory<T>(options, samples.cols, size);

  std::vector<Index> order(samples.rows);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(options.seed);
  shuffle_indices(order, random);
  Samples<Single<T>> initial_samples, batch;
  for (Index i = 0; i < std::min(options.atoms, samples.rows); ++i) {
    append_sample(samples, known, order[i], initial_samples);
  }
  Learner<Single<T>> learner(initial_samples, options);
  for (Index done = 0; done < total;) {
    if (done % samples.rows == 0) shuffle_indices(order, random);
    append_sample(samples, known, order[done++ % samples.rows], batch);
    if (batch.values.rows < size && done < total) continue;
    learn_and_clear(learner, batch);
    report_progress("learning", done, total);
  }
  return extract_dictionary<T>(learner, options);
}

template <class T>
Matrix<T> learn_dictionary(const SampleStream<T>& samples, const LearnOptions& options,
                           const Hooks& hooks) {
  using namespace sparse;
  const RunScope scope(hooks);
  check_learning<T>(options);
  require(options.epochs == 1, "a stream is read once, so epochs must be 1");
  require(bool(samples.next), "samples has no function `next`");
  const Index size = choose_batch_size(options, samples.count);

  Samples<Single<T>> initial_samples, batch;
  std::optional<Learner<Single<T>>> learner;
  Index done = 0;
  const auto learn_batch = [&] {
    done += batch.values.rows;
    learn_and_clear(*learner, batch);
    report_progress("learning", done, samples.count > 0 ? std::max(done, samples.count) : 0);
  };
  for (Matrix<T> chunk; !(chunk = samples.next()).empty(); throw_if_cancelled()) {
    if (initial_samples.values.rows == 0) check_learning_memory<T>(options, chunk.cols, size);
    require(initial_samples.values.rows == 0 || chunk.cols == initial_samples.values.cols,
            "samples must all have one length, not ", initial_samples.values.cols, " and ",
            chunk.cols);
    for (Index i = 0; i < chunk.rows; ++i) {
      append_sample<T>(chunk, {}, i, learner ? batch : initial_samples);
      if (!learner && initial_samples.values.rows == options.atoms)
        learner.emplace(initial_samples, options);
      if (batch.values.rows == size) learn_batch();
    }
  }
  require(initial_samples.values.rows > 0, "samples is empty");
  if (!learner) learner.emplace(initial_samples, options);
  // The first samples became the atoms, so they are coded last, when the atoms have changed.
  for (Index i = 0; i < initial_samples.values.rows; ++i) {
    append_sample<Single<T>>(initial_samples.values, {}, i, batch);
    if (batch.values.rows == size || i + 1 == initial_samples.values.rows) learn_batch();
  }
  return extract_dictionary<T>(*learner, options);
}

#define INSTANTIATE(T)                                                            \
  template Matrix<T> learn_dictionary<T>(MatrixView<T>, const LearnOptions&,      \
                                         MatrixView<std::uint8_t>, const Hooks&); \
  template Matrix<T> learn_dictionary<T>(const SampleStream<T>&, const LearnOptions&, const Hooks&);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo
