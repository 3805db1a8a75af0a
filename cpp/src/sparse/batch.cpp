#include "sparse/batch.hpp"

#include <atomic>

#include "runtime/threads.hpp"
#include "sparse/checks.hpp"

namespace sparsetomo::sparse {
namespace {

// Signals whose energy is within this factor of 1 are read in place.
constexpr float kMaxUnscaledEnergy = 1e6;

template <class T>
void append(Codes<T>& codes, const std::vector<std::int32_t>& atoms, const std::vector<T>& values) {
  codes.atoms.insert(codes.atoms.end(), atoms.begin(), atoms.end());
  codes.values.insert(codes.values.end(), values.begin(), values.end());
}

template <class T>
struct Worker {
  std::unique_ptr<Coder<T>> coder;
  Buffer<T> reordered = {};
  Table<T> correlations = {};
  std::vector<Signal<T>> signals = {};
  std::vector<Code<T>> codes = {};

  Rows<const T> get_rows(MatrixView<T> all, Index begin, Index end) {
    const Index length = all.cols;
    if (!all.column_order) return {&all(begin, 0), end - begin, length, length};
    reordered.resize((end - begin) * length);
    for (Index m = 0; m < length; ++m) {
      for (Index i = begin; i < end; ++i) reordered[(i - begin) * length + m] = all(i, m);
    }
    return {reordered.data(), end - begin, length, length};
  }

  /// Fills `signals`. Returns `rows`, or a copy in which those of extreme norm are rescaled.
  Rows<const T> normalize_signals(Rows<const T> rows, Index first_row) {
    signals.clear();
    for (Index i = 0; i < rows.count; ++i) {
      Real<T> energy = Products<T>::compute_energy(rows[i], rows.length), scale = 1;
      check_energy<T>(energy, "signals");
      if (!(energy > 1 / kMaxUnscaledEnergy && energy < kMaxUnscaledEnergy)) {
        scale = find_normalizing_scale(rows[i], rows.length);
      }
      if (scale != 1) {
        if (rows.first != reordered.data()) {
          reordered.assign(rows.first, rows.first + rows.count * rows.length);
          rows.first = reordered.data();
        }
        for (T& value : std::span(&reordered[i * rows.length], rows.length)) value *= scale;
        energy = Products<T>::compute_energy(rows[i], rows.length);
      }
      signals.push_back({first_row + i, rows[i], std::sqrt(energy), nullptr, scale});
    }
    return rows;
  }

  Codes<T> encode(Rows<const T> rows, Index first_row, const GramTable<T>* table) {
    rows = normalize_signals(rows, first_row);
    if (table) {
      correlations.grow(rows.count, table->atoms.count);
      table->correlate(rows, correlations.part(0, rows.count));
      for (Index i = 0; i < rows.count; ++i) signals[i].correlations = correlations[i];
    }
    codes.resize(rows.count);
    for (auto& code : codes) code.clear();
    Codes<T> part;
    part.unconverged = rows.count - coder->encode_block(signals, codes.data());
    part.starts.reserve(rows.count + 1);
    part.atoms.reserve(rows.count * codes[0].size());
    part.values.reserve(rows.count * codes[0].size());
    for (Index i = 0; i < rows.count; ++i) {
      if (signals[i].scale != 1) {
        for (T& value : codes[i].values) value /= Real<T>(signals[i].scale);
      }
      append(part, codes[i].atoms, codes[i].values);
      part.starts.push_back(std::ssize(part.atoms));
    }
    return part;
  }
};

template <class T>
Codes<T> concatenate(const std::vector<Codes<T>>& parts, Index atom_count) {
  Codes<T> codes;
  codes.atom_count = atom_count;
  Index entries = 0;
  for (const auto& part : parts) entries += part.starts.back();
  codes.atoms.reserve(entries);
  codes.values.reserve(entries);
  for (const auto& part : parts) {
    const Index offset = codes.starts.back();
    for (Index i = 1; i < std::ssize(part.starts); ++i)
      codes.starts.push_back(offset + part.starts[i]);
    append(codes, part.atoms, part.values);
    codes.unconverged += part.unconverged;
  }
  return codes;
}

}  // namespace

template <class T>
Codes<T> BatchEncoder<T>::encode(MatrixView<T> signals) const {
  // Blocks never depend on the thread count, and so neither does rounding.
  const Index block = !table ? residual_block_size : table->atoms.count > 1024 ? 192 : 48;
  const Index blocks = (signals.rows + block - 1) / block;
  const bool threaded = parallel && get_thread_count() > 1;
  std::vector<std::unique_ptr<Worker<T>>> workers(threaded ? get_thread_count() : 1);
  std::vector<Codes<T>> parts(blocks);
  std::atomic<Index> done = 0;
  Index reported = 0;

  const auto encode_block = [&](Index task) {
    const int thread = threaded ? get_thread_index() : 0;
    if (!workers[thread]) workers[thread].reset(new Worker<T>{make_coder()});
    Worker<T>& worker = *workers[thread];
    const Index begin = task * block, end = std::min(signals.rows, begin + block);
    const Rows<const T> rows = worker.get_rows(signals, begin, end);

    parts[task] = worker.encode(rows, begin, table);
    const Index finished = done += rows.count;
    if (report && thread == 0 && 100 * (finished - reported) >= signals.rows) {
      report_progress("coding", reported = finished, signals.rows);
    }
  };
  if (parallel) {
    parallel_for(blocks, encode_block);
  } else {
    for (Index task = 0; task < blocks; ++task) encode_block(task);
  }
  return concatenate(parts, atom_count);
}

template <class T>
Codes<T> encode_signals(
    const Atoms<T>& atoms, MatrixView<T> signals, double products_per_signal,
    const std::function<std::unique_ptr<Coder<T>>(const GramTable<T>* table)>& make_coder) {
  std::optional<GramTable<T>> gram;
  if (atoms.is_gram_worthwhile(products_per_signal * signals.rows)) gram.emplace(atoms);
  const GramTable<T>* table = gram ? &*gram : nullptr;
  const BatchEncoder<T> batch{atoms.count(), table, [&] { return make_coder(table); },
                              atoms.is_matrix()};
  return batch.encode(signals);
}

#define INSTANTIATE(T)                        \
  template struct BatchEncoder<T>;            \
  template Codes<T> encode_signals<T>(        \
      const Atoms<T>&, MatrixView<T>, double, \
      const std::function<std::unique_ptr<Coder<T>>(const GramTable<T>*)>&);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo::sparse
