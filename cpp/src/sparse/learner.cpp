#include "sparse/learner.hpp"

#include <numeric>
#include <utility>

#include "runtime/threads.hpp"
#include "sparse/lasso.hpp"

namespace sparsetomo::sparse {
namespace {

// Mairal et al. use 1.2 / sqrt(length) on unit samples, which is this for 8 x 8 patches.
constexpr double kDefaultRelativePenalty = 0.15;

// These were tuned by the objective on held-out 8 x 8 patches (256 atoms) and discs (4096 atoms).
// An atom joins a code only if its correlation exceeds the penalty by this fraction. That saves a
// third of the coding time, and the atoms are as good.
constexpr double kCodingTolerance = 0.15;
// An atom is idle once it has gone unused while the average atom was used this often.
constexpr double kIdleUseCount = 10;

/// Sample t of n counts as (t / n)^forgetting, since early codes came from poor atoms. The best
/// value grows with the data: about 3 at 10 samples an atom, and 8 at 175.
double compute_forgetting_exponent(Index samples, Index atoms) {
  return std::clamp(0.6 * std::sqrt(double(samples) / double(atoms)), 2.0, 16.0);
}

/// Scales to unit norm, unless zero. Returns whether it did.
template <class T>
bool normalize_atom(T* atom, Index length) {
  const Real<T> energy = Products<T>::compute_energy(atom, length);
  if (!std::isnormal(energy)) return false;
  const Real<T> scale = 1 / std::sqrt(energy);
  for (Index m = 0; m < length; ++m) atom[m] *= scale;
  return true;
}

/// The lasso on the known entries of each sample.
template <class T>
class MaskedCoder final : public Coder<T> {
 public:
  MaskedCoder(Rows<const T> atoms, const Matrix<std::uint8_t>& known, double penalty,
              const SolveOptions& options)
      : by_entry_(atoms.length, atoms.count),
        cached_atoms_(known),
        penalty_(penalty),
        options_(options) {
    for (Index j = 0; j < atoms.count; ++j) {
      for (Index m = 0; m < atoms.length; ++m) by_entry_(m, j) = atoms[j][m];
    }
  }

  bool encode(const Signal<T>& signal, Code<T>& code) override {
    if (signal.norm == 0) return true;
    matrix_.clear();
    values_.clear();
    for (Index m = 0; m < cached_atoms_.cols; ++m) {
      if (!cached_atoms_(signal.row, m)) continue;
      matrix_.insert(matrix_.end(), &by_entry_(m, 0), &by_entry_(m, 0) + by_entry_.cols);
      values_.push_back(signal.values[m]);
    }
    const Dictionary<T> observed =
        MatrixView<T>(matrix_.data(), std::ssize(values_), by_entry_.cols);
    const Atoms<T> atoms(observed);
    return LassoCoder<T>(&atoms, nullptr, LassoMethod::fastest, penalty_, options_)
        .encode({0, values_.data(), signal.norm, nullptr, signal.scale}, code);
  }

 private:
  Matrix<T> by_entry_;
  const Matrix<std::uint8_t>& cached_atoms_;
  double penalty_;
  SolveOptions options_;
  Buffer<T> matrix_, values_;
};

template <class T>
void synthesize_sample(Rows<const T> atoms, const Codes<T>& codes, Index row, T* out) {
  std::fill_n(out, atoms.length, T{});
  for (Index k = codes.starts[row]; k < codes.starts[row + 1]; ++k) {
    Products<T>::add_scaled(codes.values[k], atoms[codes.atoms[k]], atoms.length, out);
  }
}

// Imputing each missing entry from the current fit bounds the masked objective from above, as in
// expectation-maximisation, so the usual update lowers that objective too.
template <class T>
void impute_missing_entries(Rows<const T> atoms, const Codes<T>& codes, Samples<T>& batch) {
  std::vector<T> fitted(atoms.length);
  for (Index i = 0; i < batch.known.rows; ++i) {
    synthesize_sample(atoms, codes, i, fitted.data());
    for (Index m = 0; m < atoms.length; ++m) {
      if (!batch.known(i, m)) batch.values(i, m) = fitted[m];
    }
  }
}

}  // namespace

template <class T>
Learner<T>::Learner(const Samples<T>& initial_samples, const LearnOptions& options)
    : options_(options),
      random_(options.seed),
      code_products_(options.atoms, options.atoms),
      sample_products_(options.atoms, initial_samples.values.cols),
      last_used_(options.atoms) {
  const Index length = initial_samples.values.cols;
  table_.atoms.reset(options.atoms, length);
  Index filled = 0;
  for (Index i = 0; i < initial_samples.values.rows && filled < options.atoms; ++i) {
    std::copy_n(&initial_samples.values(i, 0), length, table_.atoms[filled]);
    const Real<T> scale = find_normalizing_scale(table_.atoms[filled], length);
    for (Index m = 0; m < length; ++m) table_.atoms[filled][m] *= scale;
    filled += normalize_atom(table_.atoms[filled], length);
  }
  while (filled < options.atoms) {
    std::generate_n(table_.atoms[filled], length, [&] { return Real<T>(random_() % 2001) - 1000; });
    filled += normalize_atom(table_.atoms[filled], length);
  }
}

template <class T>
void Learner<T>::learn(Samples<T>& batch) {
  std::vector<T>& values = batch.values.values;
  if (sample_scale_ == 0) {
    if (std::ranges::count(values, T{}) == std::ssize(values)) return;
    sample_scale_ = find_normalizing_scale(values.data(), std::ssize(values));
    if (options_.penalty) *options_.penalty *= sample_scale_;
  }
  for (T& value : values) value *= sample_scale_;
  if (!options_.penalty) {
    double energy = 0, samples = 0;
    for (Index i = 0; i < batch.values.rows; ++i) {
      const double sample_energy =
          Products<T>::compute_energy(&batch.values(i, 0), batch.values.cols);
      energy += sample_energy;
      samples += sample_energy > 0;
    }
    options_.penalty = kDefaultRelativePenalty * std::sqrt(energy / samples);
  }
  if (batch.known.empty()) table_.update();
  const Codes<T> codes = encode(batch);
  impute_missing_entries<T>(table_.atoms, codes, batch);
  has_learned_ = has_learned_ || !codes.atoms.empty();
  accumulate(batch.values, codes);
  update_atoms();
  replace_idle_atoms(batch.values, codes);
}

template <class T>
Codes<T> Learner<T>::encode(const Samples<T>& batch) const {
  const SolveOptions coding_options{options_.nonnegative, kCodingTolerance, 1000};
  const auto make_coder = [&]() -> std::unique_ptr<Coder<T>> {
    if (batch.known.empty()) {
      return std::make_unique<LassoCoder<T>>(nullptr, &table_, LassoMethod::fastest,
                                             *options_.penalty, coding_options);
    }
    return std::make_unique<MaskedCoder<T>>(table_.atoms, batch.known, *options_.penalty,
                                            coding_options);
  };
  const GramTable<T>* table = batch.known.empty() ? &table_ : nullptr;
  return BatchEncoder<T>{options_.atoms, table, make_coder, true, false}.encode(batch.values);
}

template <class T>
void Learner<T>::accumulate(const Matrix<T>& samples, const Codes<T>& codes) {
  const double previous_fraction = double(sample_count_) / double(sample_count_ + samples.rows);
  const auto kept = Real<T>(
      std::pow(previous_fraction, compute_forgetting_exponent(sample_count_, options_.atoms)));
  sample_count_ += samples.rows;

  // The codes by atom, so that each row of A and B is written once, by one thread.
  struct Use {
    std::int32_t sample;
    T value;
  };
  std::vector<Index> starts(options_.atoms + 2);
  for (const auto atom : codes.atoms) ++starts[atom + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Use> uses(codes.atoms.size());
  for (std::int32_t i = 0; i < samples.rows; ++i) {
    for (Index k = codes.starts[i]; k < codes.starts[i + 1]; ++k) {
      uses[starts[codes.atoms[k] + 1]++] = {i, conjugate(codes.values[k])};
    }
  }
  parallel_ranges(options_.atoms, 32, [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      T* with_codes = code_products_[j];
      T* with_samples = sample_products_[j];
      for (Index k = 0, n = options_.atoms; k < n; ++k) with_codes[k] *= kept;
      for (Index m = 0, n = samples.cols; m < n; ++m) with_samples[m] *= kept;
      if (starts[j] < starts[j + 1]) last_used_[j] = sample_count_;
      for (Index use = starts[j]; use < starts[j + 1]; ++use) {
        const auto [sample, value] = uses[use];
        Products<T>::add_scaled(value, &samples(sample, 0), samples.cols, with_samples);
        for (Index k = codes.starts[sample]; k < codes.starts[sample + 1]; ++k) {
          with_codes[codes.atoms[k]] += value * codes.values[k];
        }
      }
    }
  });
}

// One sweep of block coordinate descent: d_j becomes A_jj d_j + B_j - sum_k A_jk d_k, normalised.
// The sums for a group of atoms are one matrix product, corrected for changes within the group.
template <class T>
void Learner<T>::update_atoms() {
  const Index length = table_.atoms.length, group = options_.atoms > 1024 ? 128 : 32;
  Table<T> changes(group, length);
  for (Index begin = 0; begin < options_.atoms; begin += group) {
    const Index end = std::min(options_.atoms, begin + group);
    for (Index j = begin; j < end; ++j)
      std::copy_n(sample_products_[j], length, changes[j - begin]);
    throw_if_cancelled();
    parallel_ranges(length, 256, [&](Index first, Index last) {
      Products<T>::subtract_product(code_products_.part(begin, end),
                                    table_.atoms.columns(first, last),
                                    changes.part(0, end - begin).columns(first, last));
    });
    for (Index j = begin; j < end; ++j) {
      T* change = changes[j - begin];
      T* atom = table_.atoms[j];
      const T* products = code_products_[j];
      for (Index k = begin; k < j; ++k) {
        if (products[k] != T{})
          Products<T>::add_scaled(-products[k], changes[k - begin], length, change);
      }
      const Real<T> step = 1 / std::real(products[j]);
      for (Index m = 0; m < length; ++m) change[m] = atom[m] + step * change[m];
      if (last_used_[j] < sample_count_ || !normalize_atom(change, length))
        std::copy_n(atom, length, change);
      for (Index m = 0; m < length; ++m) change[m] -= std::exchange(atom[m], change[m]);
    }
  }
}

// An atom that no code has held for long is moved to a sample that is fitted badly.
template <class T>
void Learner<T>::replace_idle_atoms(const Matrix<T>& samples, const Codes<T>& codes) {
  const double max_idle_samples =
      kIdleUseCount * options_.atoms * samples.rows / (codes.atoms.size() + 1.0);
  std::vector<Index> idle;
  for (Index j = 0; j < options_.atoms; ++j) {
    if (sample_count_ - last_used_[j] > max_idle_samples) idle.push_back(j);
  }
  const Index length = samples.cols, choices = 8;
  std::vector<T> residual(length);
  for (Index n = 0; n < std::min(std::ssize(idle), samples.rows / choices); ++n) {
    std::pair<Real<T>, Index> worst_sample{0, 0};
    for (Index i = n * choices; i < (n + 1) * choices; ++i) {
      synthesize_sample<T>(table_.atoms, codes, i, residual.data());
      Products<T>::add_scaled(-1, &samples(i, 0), length, residual.data());
      worst_sample =
          std::max(worst_sample, {Products<T>::compute_energy(residual.data(), length), i});
    }
    std::copy_n(&samples(worst_sample.second, 0), length, residual.data());
    if (!normalize_atom(residual.data(), length)) continue;
    const Index j = idle[n];
    // What the old atom explained is taken out of B, so that the others' updates do not change.
    for (Index k = 0; k < options_.atoms; ++k) {
      if (code_products_[j][k] == T{}) continue;
      Products<T>::add_scaled(-code_products_[k][j], table_.atoms[j], length, sample_products_[k]);
      code_products_[j][k] = code_products_[k][j] = 0;
    }
    std::copy_n(residual.data(), length, table_.atoms[j]);
    std::fill_n(sample_products_[j], length, T{});
    last_used_[j] = sample_count_;
  }
}

template class Learner<float>;
template class Learner<std::complex<float>>;

}  // namespace sparsetomo::sparse
