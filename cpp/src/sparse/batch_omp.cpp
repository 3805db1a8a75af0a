// Orthogonal matching pursuit on the Gram matrix, by Gram-Schmidt on the correlations.
//
// Let q_t be the part of the t-th chosen atom outside the span of those before it, p_t = |q_t|^2
// and u_t = A^H q_t. Choosing atom j, whose correlation with the residual is c_j, gives
//   u_t = G_j - sum_i conj(u_i[j]) u_i / p_i,   p_t = u_t[j],   c -= (c_j / p_t) u_t.
// The entries u_i[j] of the chosen atoms are an LDL factor of their Gram matrix, so no system is
// solved until the coefficients are required.
#include "runtime/threads.hpp"
#include "sparse/correlations.hpp"
#include "sparse/omp.hpp"

namespace sparsetomo::sparse {
namespace {

/// The search for one signal, which is scaled to unit norm so that no square overflows.
template <class T, bool kOrderRecursive>
class Pursuit {
 public:
  using R = Real<T>;

  Pursuit(const GramTable<T>& table, const GreedyOptions& options)
      : table_(table),
        options_(options),
        width_(pad_length(table.atoms.count)),
        max_atom_count_(get_max_atom_count(options, table.atoms.length, table.atoms.count)),
        correlations_(width_),
        initial_scales_(width_, kExcluded),
        residual_(table.atoms.length),
        steps_(max_atom_count_),
        inner_products_(max_atom_count_),
        coefficients_(max_atom_count_),
        rows_(max_atom_count_) {
    for (Index j = 0; j < table.atoms.count; ++j) {
      const R energy = abs2(table.norms[j]);
      if (energy > 0) initial_scales_[j] = kOrderRecursive ? energy * (1 + kRidge<T>) : 1 / energy;
    }
    scales_ = initial_scales_;
  }

  /// Chooses the first atom. This and `step` return whether another step is required.
  bool start_signal(const Signal<T>& signal) {
    signal_ = signal;
    size_ = 0;
    energy_ = 1;
    tolerance_met_ = signal.norm == 0 || is_tolerance_met();
    return !tolerance_met_ && add_atom(select_first_atom());
  }

  bool step() { return add_atom(deflate_correlations()); }

  /// Writes the code, and returns whether it met the stopping rule.
  bool write_code(Code<T>& code) {
    solve_coefficients();
    code.atoms.resize(size_);
    for (Index i = 0; i < size_; ++i) code.atoms[i] = static_cast<std::int32_t>(steps_[i].atom);
    code.values.assign(coefficients_.begin(), coefficients_.begin() + size_);
    return tolerance_met_ || !options_.tolerance || options_.nonzeros == size_;
  }

  /// Whether rounding in G left the finished code accurate. The error grows with the square of the
  /// coefficients, which are large only where nearly dependent atoms cancel.
  bool is_accurate() const {
    R energy = 0;
    for (Index i = 0; i < size_; ++i)
      energy += abs2(coefficients_[i] * table_.norms[steps_[i].atom]);
    return kRoundingError<T> * energy <= kRidge<T> * abs2(signal_.norm);
  }

 private:
  // A score is |c|^2 times the atom's scale, or if order-recursive, over it.
  static constexpr R kExcluded = kOrderRecursive ? std::numeric_limits<R>::infinity() : 0;
  // Complex numbers go one at a time, through the same code.
  using Lanes = std::conditional_t<kIsComplex<T>, T, xsimd::batch<R>>;
  using RealLanes = std::conditional_t<kIsComplex<T>, R, xsimd::batch<R>>;
  static constexpr Index kLanes = sizeof(Lanes) / sizeof(T);

  struct Step {
    Index atom;
    R inverse_pivot;
    T correlation;
  };

  static RealLanes compute_energy(Lanes value) {
    if constexpr (kIsComplex<T>)
      return abs2(value);
    else
      return value * value;
  }

  static RealLanes score(Lanes correlation, RealLanes scale) {
    return kOrderRecursive ? compute_energy(correlation) / scale
                           : compute_energy(correlation) * scale;
  }

  template <class U>
  static auto load(const U* values) {
    if constexpr (kIsComplex<T>)
      return *values;
    else
      return RealLanes::load_aligned(values);
  }

  template <class U, class V>
  static void store(V lanes, U* values) {
    if constexpr (kIsComplex<T>)
      *values = lanes;
    else
      lanes.store_aligned(values);
  }

  /// Adds the best atom that does not depend on those chosen.
  bool add_atom(ScoredAtom<R> best) {
    for (; best.score > 0; best = select_next_atom()) {
      const Index atom = best.atom;
      const R norm = table_.norms[atom];
      const T correlation = correlations_[atom];
      if (!(abs2(correlation) > abs2(kRoundingError<T> * norm))) break;
      R pivot = abs2(norm);
      for (Index i = 0, n = size_; i < n; ++i) {
        const T inner_product = conjugate(rows_[i][atom]);
        inner_products_[i] = inner_product * steps_[i].inverse_pivot;
        pivot -= std::real(conjugate(inner_product) * inner_products_[i]);
      }
      scales_[atom] = kExcluded;
      if (!(pivot > 2 * kRoundingError<T> * abs2(norm))) continue;
      const R inverse = 1 / pivot;
      steps_[size_++] = {atom, inverse, correlation};
      energy_ -= abs2(correlation) * inverse;
      if (size_ % 32 == 0) throw_if_cancelled();
      tolerance_met_ = options_.tolerance && is_tolerance_met();
      return !tolerance_met_ && size_ < max_atom_count_;
    }
    return false;
  }

  ScoredAtom<R> select_first_atom() {
    ArgMax<RealLanes> best;
    const RealLanes inverse_norm(1 / signal_.norm);
    const T* input = signal_.correlations;
    const R* first = initial_scales_.data();
    T* correlations = correlations_.data();
    R* scales = scales_.data();
    for (Index j = 0, width = width_; j < width; j += kLanes) {
      const Lanes correlation = load(input + j) * inverse_norm;
      const RealLanes scale = load(first + j);
      store(correlation, correlations + j);
      store(scale, scales + j);
      best.update_maximum(j, score(correlation, scale));
    }
    return best.get_maximum();
  }

  ScoredAtom<R> select_next_atom() const {
    ArgMax<RealLanes> best;
    for (Index j = 0; j < width_; j += kLanes) {
      best.update_maximum(j, score(load(&correlations_[j]), load(&scales_[j])));
    }
    return best.get_maximum();
  }

  /// Projects the newest atom's direction out of all correlations, and selects the next atom.
  ScoredAtom<R> deflate_correlations() {
    if (size_ > directions_.count) {
      directions_.grow(std::min(max_atom_count_, 2 * size_ + 6), width_);
      for (Index i = 0; i < directions_.count; ++i) rows_[i] = directions_[i];
    }
    const Step& step = steps_[size_ - 1];
    const RealLanes inverse(step.inverse_pivot);
    const Lanes coordinate(step.correlation * step.inverse_pivot);
    T* direction = directions_[size_ - 1];
    T* correlations = correlations_.data();
    R* scales = scales_.data();
    ArgMax<RealLanes> best;
    const auto update = [&](Index j, Lanes u) {
      const Lanes correlation = load(correlations + j) - coordinate * u;
      RealLanes scale = load(scales + j);
      store(u, direction + j);
      store(correlation, correlations + j);
      if constexpr (kOrderRecursive) store(scale -= compute_energy(u) * inverse, scales + j);
      best.update_maximum(j, score(correlation, scale));
    };
    const Combination<T> sum{table_.gram[step.atom], rows_.data(), inner_products_.data(),
                             size_ - 1};
    if constexpr (kIsComplex<T>) {
      compute_combination(sum, width_, direction);
      for (Index j = 0; j < width_; ++j) update(j, direction[j]);
    } else {
      visit_real_combination(sum, width_, update);
    }
    return best.get_maximum();
  }

  /// The coefficients of the atoms chosen so far, by back substitution.
  void solve_coefficients() {
    for (Index i = size_ - 1; i >= 0; --i) {
      T sum = steps_[i].correlation * signal_.norm;
      for (Index k = size_ - 1; k > i; --k) {
        sum -= conjugate(rows_[i][steps_[k].atom]) * coefficients_[k];
      }
      coefficients_[i] = sum * steps_[i].inverse_pivot;
    }
  }

  /// The running energy has lost half its digits, so near the tolerance the residual is formed.
  bool is_tolerance_met() {
    if (!options_.tolerance) return false;
    const double threshold = abs2(*options_.tolerance * signal_.scale / signal_.norm),
                 uncertainty = kRidge<T>;
    if (energy_ > threshold + uncertainty || energy_ < threshold - uncertainty)
      return energy_ < threshold;
    solve_coefficients();
    const Index length = table_.atoms.length;
    std::copy_n(signal_.values, length, residual_.data());
    for (Index i = 0; i < size_; ++i) {
      Products<T>::add_scaled(-coefficients_[i], table_.atoms[steps_[i].atom], length,
                              residual_.data());
    }
    const double residual = std::sqrt(Products<T>::compute_energy(residual_.data(), length));
    return is_within_tolerance(residual, signal_, options_);
  }

  const GramTable<T>& table_;
  GreedyOptions options_;
  Index width_;
  Index max_atom_count_;
  Signal<T> signal_{};
  Index size_ = 0;
  R energy_ = 1;
  bool tolerance_met_ = false;
  Buffer<T> correlations_;
  Buffer<R> initial_scales_, scales_;
  Buffer<T> residual_;
  std::vector<Step> steps_;
  std::vector<T> inner_products_, coefficients_;
  Table<T> directions_;
  std::vector<const T*> rows_;
};

template <class T, bool kOrderRecursive>
class BatchOmp final : public Coder<T> {
 public:
  BatchOmp(const GramTable<T>& table, const GreedyOptions& options,
           std::unique_ptr<Coder<T>> fallback)
      : first_(table, options), second_(table, options), fallback_(std::move(fallback)) {}

  bool encode(const Signal<T>& signal, Code<T>& code) override {
    for (bool running = first_.start_signal(signal); running;) running = first_.step();
    return write_code(first_, signal, code);
  }

  // Each step ends in a long chain of dependent operations, which the other signal's step hides.
  Index encode_block(std::span<const Signal<T>> signals, Code<T>* codes) override {
    Index converged_count = 0, i = 0;
    for (; i + 2 <= std::ssize(signals); i += 2) {
      bool first_running = first_.start_signal(signals[i]),
           second_running = second_.start_signal(signals[i + 1]);
      while (first_running || second_running) {
        first_running = first_running && first_.step();
        second_running = second_running && second_.step();
      }
      converged_count += write_code(first_, signals[i], codes[i]);
      converged_count += write_code(second_, signals[i + 1], codes[i + 1]);
    }
    return converged_count + (i < std::ssize(signals) && encode(signals[i], codes[i]));
  }

 private:
  bool write_code(Pursuit<T, kOrderRecursive>& pursuit, const Signal<T>& signal, Code<T>& code) {
    const bool converged = pursuit.write_code(code);
    return !fallback_ || pursuit.is_accurate() ? converged : fallback_->encode(signal, code);
  }

  Pursuit<T, kOrderRecursive> first_, second_;
  std::unique_ptr<Coder<T>> fallback_;
};

}  // namespace

template <class T>
std::unique_ptr<Coder<T>> make_batch_omp(const GramTable<T>& table, const GreedyOptions& options,
                                         std::unique_ptr<Coder<T>> fallback) {
  if (options.order_recursive)
    return std::make_unique<BatchOmp<T, true>>(table, options, std::move(fallback));
  return std::make_unique<BatchOmp<T, false>>(table, options, std::move(fallback));
}

#define INSTANTIATE(T)                                                                            \
  template std::unique_ptr<Coder<T>> make_batch_omp<T>(const GramTable<T>&, const GreedyOptions&, \
                                                       std::unique_ptr<Coder<T>>);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo::sparse
