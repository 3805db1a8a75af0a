#include "sparse/atoms.hpp"

#include <numeric>
#include <random>

#include "runtime/threads.hpp"
#include "sparse/checks.hpp"
#include "sparse/tiles.hpp"

namespace sparsetomo::sparse {
namespace {

// Matrix entries that are worked on together: few enough to stay in a core's own cache.
constexpr Index kBlockEntries = 1 << 15;
constexpr Index kMaxPackedEntries = 1 << 17;
constexpr double kMaxGramBytes = 6e8;

std::vector<std::int32_t> list_atom_indices(Index count) {
  std::vector<std::int32_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

template <class T>
Atoms<T>::Atoms(const Dictionary<T>& dictionary, Index probe_count, MatrixView<T> signals)
    : operator_(std::get_if<Operator<T>>(&dictionary)) {
  std::visit([&](const auto& input) { length_ = input.rows, count_ = input.cols; }, dictionary);
  require(length_ > 0 && count_ > 0, "dictionary is empty: its shape is (", length_, ", ", count_,
          ")");
  require(count_ <= 1 << 30, "dictionary has ", count_, " atoms, and the limit is 2^30");
  require_memory(sizeof(T) * (16.0 * count_ + 4.0 * length_), "coding with this dictionary");
  norms_.resize(count_);
  if (operator_) {
    estimate_operator_norms(probe_count);
  } else {
    const auto& matrix = std::get<MatrixView<T>>(dictionary);
    check_no_underflow(matrix, "dictionary");
    is_column_major_ = matrix.column_order;
    stored_ = is_column_major_ ? Rows<const T>{matrix.values, count_, length_, length_}
                               : Rows<const T>{matrix.values, length_, count_, count_};
    if (signals.rows == 1 && signals.cols == length_) first_signal_ = signals.values;
    compute_matrix_norms();
  }
  for (auto& norm : norms_) {
    check_energy<T>(norm, "the atoms of dictionary");
    norm = std::isnormal(norm) ? std::sqrt(norm) : 0;
  }
}

// Passes alternate in direction, so that each begins with what the last one left in the cache.
// In a matrix stored by rows a range of atoms is a separate run in every row, so ranges are long.
template <class T>
void Atoms<T>::visit_atom_ranges(const std::function<void(Index, Index)>& task) const {
  const Index min_grain =
      is_column_major_ ? 8 : std::max<Index>(512, pad_length(count_ / get_thread_count()));
  const Index grain =
      std::max(min_grain, round_up(kBlockEntries / length_, is_column_major_ ? 8 : 64));
  const Index ranges = (count_ + grain - 1) / grain;
  const bool backwards = pass_count_++ % 2;
  parallel_for(ranges, [&](Index i) {
    const Index begin = grain * (backwards ? ranges - 1 - i : i);
    task(begin, std::min(count_, begin + grain));
  });
}

template <class T>
void Atoms<T>::correlate_range(const T* signal, Index begin, Index end, T* out,
                               Real<T>* energies) const {
  if (is_column_major_) {
    const Rows<const T> block = stored_.part(begin, end);
    if (!energies) return Products<T>::dot_rows(block, signal, out + begin);
    if (signal)
      return Products<T>::dot_rows_with_energy(block, signal, out + begin, energies + begin);
    for (Index j = begin; j < end; ++j)
      energies[j] = Products<T>::compute_energy(stored_[j], length_);
    return;
  }
  const Rows<const T> block = stored_.columns(begin, end);
  if (!signal) return Products<T>::add_column_energy(block, energies + begin);
  std::fill(out + begin, out + end, T{});
  Products<T>::add_dot_columns(block, signal, out + begin, energies ? energies + begin : nullptr);
}

template <class T>
void Atoms<T>::compute_matrix_norms() {
  if (first_signal_) first_correlations_.resize(count_);
  visit_atom_ranges([&](Index begin, Index end) {
    correlate_range(first_signal_, begin, end, first_correlations_.data(), norms_.data());
  });
}

// |a_j|^2 is the sum of |a_j^H z|^2 over the unit vectors z, and its mean over Gaussian z.
template <class T>
void Atoms<T>::estimate_operator_norms(Index probe_count) {
  require(operator_->apply && operator_->adjoint, "an operator needs both apply and adjoint");
  if (const auto& input = operator_->atom_norms; !input.empty()) {
    require(std::ssize(input) == count_, "atom_norms must have one entry for each atom");
    for (Index j = 0; j < count_; ++j) norms_[j] = Real<T>(input[j] * input[j]);
    return;
  }
  const bool exact = length_ <= probe_count;
  std::vector<T> probe(length_), response(count_);
  std::mt19937_64 random;
  std::normal_distribution<Real<T>> normal(0, 1 / std::sqrt(Real<T>(probe_count)));
  for (Index i = 0; i < std::min(probe_count, length_); ++i) {
    throw_if_cancelled();
    for (Index m = 0; m < length_; ++m) probe[m] = exact ? Real<T>(m == i) : normal(random);
    operator_->adjoint(probe.data(), response.data());
    Products<T>::add_column_energy({response.data(), 1, count_, count_}, norms_.data());
  }
  // Estimates that differ by little more than their standard error indicate equal norms.
  const Real<T> largest = *std::max_element(norms_.begin(), norms_.end());
  const Real<T> similarity_threshold = largest * std::exp(-16 / std::sqrt(Real<T>(probe_count)));
  if (exact ||
      std::ranges::any_of(norms_, [&](auto e) { return e != 0 && !(e > similarity_threshold); }))
    return;
  for (auto& energy : norms_) energy = energy > 0 ? largest : 0;
}

template <class T>
void Atoms<T>::correlate(const T* signal, T* out) const {
  if (operator_) {
    operator_->adjoint(signal, out);
    return require(std::isfinite(Products<T>::compute_energy(out, count_)),
                   "the operator gave values that are not finite");
  }
  if (signal == first_signal_) {
    std::ranges::copy(first_correlations_, out);
  } else {
    visit_atom_ranges(
        [&](Index begin, Index end) { correlate_range(signal, begin, end, out, nullptr); });
  }
}

template <class T>
void Atoms<T>::correlate_block(Rows<const T> signals, Rows<T> out) const {
  // A matrix-matrix product first repacks the dictionary, which a few signals do not amortize.
  if (operator_ || signals.count < 4) {
    for (Index i = 0; i < signals.count; ++i) correlate(signals[i], out[i]);
  } else if (is_column_major_) {
    Products<T>::compute_inner_products(signals, stored_, out);
  } else {
    Table<T> negated(signals.count, length_);
    for (Index i = 0; i < signals.count; ++i) {
      std::transform(signals[i], signals[i] + length_, negated[i],
                     [](T y) { return -conjugate(y); });
      std::fill_n(out[i], count_, T{});
    }
    Products<T>::subtract_product(negated, stored_, out);
    for (Index i = 0; kIsComplex<T> && i < signals.count; ++i) {
      std::transform(out[i], out[i] + count_, out[i], conjugate<T>);
    }
  }
}

template <class T>
bool Atoms<T>::has_extreme_norms() const {
  const MatrixView<T> matrix = get_matrix();
  for (Index j = 0; j < count_; ++j) {
    if (norms_[j] > 1e6) return true;
    // A norm of zero may have underflowed.
    for (Index m = 0; norms_[j] < 1e-6 && m < length_; ++m) {
      if (matrix(m, j) != T{}) return true;
    }
  }
  return false;
}

template <class T>
void Atoms<T>::compute_residual(const T* signal, const Code<T>& code, T* out) const {
  std::copy_n(signal, length_, out);
  if (code.size() == 0) return;
  if (operator_) {
    std::vector<T> dense(count_), fitted(length_);
    code.expand(dense.data(), count_);
    operator_->apply(dense.data(), fitted.data());
    Products<T>::add_scaled(-1, fitted.data(), length_, out);
  } else if (is_column_major_) {
    for (Index k = 0; k < code.size(); ++k) {
      Products<T>::add_scaled(-code.values[k], stored_[code.atoms[k]], length_, out);
    }
  } else {
    for (Index m = 0; m < length_; ++m) {
      T sum{};
      for (Index k = 0; k < code.size(); ++k) sum += stored_[m][code.atoms[k]] * code.values[k];
      out[m] -= sum;
    }
  }
}

template <class T>
void Atoms<T>::gather_atoms(std::span<const std::int32_t> selected, Rows<T> out) const {
  const Index selected_count = std::ssize(selected);
  if (operator_) {
    std::vector<T> unit(count_);
    for (Index i = 0; i < selected_count; ++i) {
      throw_if_cancelled();
      unit[selected[i]] = 1;
      operator_->apply(unit.data(), out[i]);
      unit[selected[i]] = 0;
    }
  } else if (is_column_major_) {
    for (Index i = 0; i < selected_count; ++i) std::copy_n(stored_[selected[i]], length_, out[i]);
  } else if (selected_count == 1) {
    for (Index m = 0; m < length_; ++m) out[0][m] = stored_[m][selected[0]];
  } else {
    // A few rows at a time, so that whole cache lines of `out` are written together.
    constexpr Index kRows = 8;
    parallel_ranges(length_, 32 * kRows, [&](Index begin, Index end) {
      for (Index first = begin; first < end; first += kRows) {
        for (Index i = 0; i < selected_count; ++i) {
          for (Index m = first; m < std::min(end, first + kRows); ++m) {
            out[i][m] = stored_[m][selected[i]];
          }
        }
      }
    });
  }
}

template <class T>
bool Atoms<T>::can_store_gram() const {
  const double bytes = sizeof(T) * static_cast<double>(count_) * (count_ + length_);
  return is_matrix() && bytes <= kMaxGramBytes;
}

// A matrix-matrix product runs about 16 times faster per operation than a matrix-vector product.
template <class T>
bool Atoms<T>::is_gram_worthwhile(double products) const {
  return can_store_gram() && products >= 8 + count_ / 16.0;
}

template <class T>
GramTable<T>::GramTable(const Atoms<T>& source, std::span<const std::int32_t> selected) {
  const Index count = std::ssize(selected);
  require_memory(sizeof(T) * static_cast<double>(count) * (count + source.length()),
                 "the Gram matrix");
  atoms.reset(count, source.length());
  source.gather_atoms(selected, atoms);
  update();
}

template <class T>
GramTable<T>::GramTable(const Atoms<T>& source)
    : GramTable(source, list_atom_indices(source.count())) {}

template <class T>
void GramTable<T>::update() {
  constexpr Index kBand = 256, kTile = 16;
  const Index count = atoms.count, bands = (count + kBand - 1) / kBand;
  if (gram.count != count) gram.reset(count, count);
  // Each band of rows is computed up to the diagonal, the longest first, and then mirrored.
  parallel_for(bands, [&](Index task) {
    const Index begin = (bands - 1 - task) * kBand, end = std::min(count, begin + kBand);
    Products<T>::compute_inner_products(atoms.part(begin, end), atoms.part(0, end),
                                        gram.part(begin, end).columns(0, end));
    for (Index tile = 0; tile < begin; tile += kTile) {
      for (Index i = begin; i < end; ++i) {
        for (Index j = tile; j < tile + kTile; ++j) gram[j][i] = conjugate(gram[i][j]);
      }
    }
  });
  norms.resize(count);
  for (Index j = 0; j < count; ++j) {
    norms[j] = std::isnormal(std::real(gram[j][j])) ? std::sqrt(std::real(gram[j][j])) : 0;
  }
  if (kIsComplex<T> || count * atoms.length > kMaxPackedEntries) return;
  constexpr Index kWidth = kPanelAtoms<T>;
  panels_.resize(round_up(count, kWidth) * atoms.length);
  for (Index j = 0; j < count; ++j) {
    T* column = &panels_[(j - j % kWidth) * atoms.length + j % kWidth];
    for (Index m = 0; m < atoms.length; ++m) column[m * kWidth] = atoms[j][m];
  }
}

template <class T>
void GramTable<T>::correlate(Rows<const T> signals, Rows<T> out) const {
  if (panels_.empty()) return Products<T>::compute_inner_products(signals, atoms, out);
  if constexpr (!kIsComplex<T>) {
    for (Index j = 0; j < atoms.count; j += kPanelAtoms<T>) {
      const T* panel = &panels_[j * atoms.length];
      const Rows<T> columns = out.columns(j, j + kPanelAtoms<T>);
      Index i = 0;
      for (; i + kTileHeight <= signals.count; i += kTileHeight) {
        correlate_tile<kTileHeight>(signals.part(i, i + kTileHeight), panel,
                                    columns.part(i, i + kTileHeight));
      }
      for (; i < signals.count; ++i)
        correlate_tile<1>(signals.part(i, i + 1), panel, columns.part(i, i + 1));
    }
  }
}

#define INSTANTIATE(T)     \
  template class Atoms<T>; \
  template struct GramTable<T>;
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo::sparse
