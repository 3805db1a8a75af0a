// Coefficients that are kept optimal on their support while atoms enter it one at a time.
//
// Let the entering atom have correlation g with the residual, projection v on the support and
// energy p outside it. Raising its coefficient by t, and lowering the others by t v, leaves their
// correlations as they were and lowers g by t p. Least squares ends at t = g / p and the lasso at
// t = (|g| - penalty) / p, unless a coefficient reaches zero first: that atom leaves, and the
// step goes on. A dependent atom (p = 0) therefore swaps in, and G never becomes singular.
#pragma once

#include <bit>

#include "sparse/gram_factor.hpp"

namespace sparsetomo::sparse {

template <class T>
class ActiveSet {
 public:
  using R = Real<T>;

  ActiveSet() { reserve(); }

  Index size() const { return factor_.size(); }
  void clear() { factor_.clear(); }
  /// The caller's name for each atom, which it may change.
  std::int32_t* atoms() { return atoms_.data(); }
  const T* values() const { return values_.data(); }
  /// Where the caller writes the inner products of the support with the entering atom.
  T* inner_products() { return factor_.right_hand_side(); }

  void write(Code<T>& code) const {
    code.atoms.assign(atoms_.data(), atoms_.data() + size());
    code.values.assign(values_.data(), values_.data() + size());
  }

  /// Adds an atom of squared norm `energy` to a least-squares fit, unless it depends on the
  /// support. Returns by how much the residual's energy fell.
  R add_unconstrained_atom(Index atom, R energy, T correlation) {
    const R pivot = energy - factor_.solve();
    if (!(pivot > kDependenceThreshold * energy)) return 0;
    const T step = correlation / pivot;
    apply_step(step);
    append(atom, step, 0, pivot);
    return abs2(correlation) / pivot;
  }

  /// Frees an atom, so far held at `value`, in a real lasso. Calls moved(position, last) before
  /// an atom leaves and the last takes its position. Returns whether the atom is now the last.
  template <class OnRemove>
  bool add_signed_atom(Index atom, R energy, T correlation, T value, R penalty,
                       OnRemove&& on_remove) {
    const T sign = std::copysign(T(1), value != 0 ? value : correlation);
    const T direction = std::copysign(T(1), correlation - penalty * sign);
    T slope = std::abs(correlation - penalty * sign);
    for (;;) {
      const T pivot = std::max(energy - factor_.solve(), kDependenceThreshold * energy);
      T step = slope / pivot;
      const Index blocking_index = find_blocking_index(direction, step);
      if (direction != sign && std::abs(value) <= step) {
        apply_step(-value);
        return false;
      }
      if (blocking_index < 0 && value == 0 && pivot == kDependenceThreshold * energy) return false;
      apply_step(direction * step);
      value += direction * step;
      if (blocking_index < 0) {
        append(atom, value, sign, pivot);
        return true;
      }
      slope = std::max(T(0), slope - step * pivot);
      on_remove(blocking_index, size() - 1);
      remove(blocking_index);
    }
  }

  /// Corrects the accumulated rounding error of a least-squares fit, given the correlations that
  /// remain in `inner_products`.
  void refine_solution() {
    factor_.solve();
    apply_step(-1);
  }

 private:
  // An atom with less than this fraction of its energy outside the span counts as inside it.
  static constexpr R kDependenceThreshold = 2 * kRoundingError<T>;
  static constexpr Index kWidth = xsimd::batch<R>::size;

  void apply_step(T step) {
    const T* v = factor_.solution();
    if constexpr (kIsComplex<T>) {
      Products<T>::add_scaled(-step, v, size(), values_.data());
    } else {
      using Lanes = xsimd::batch<T>;
      for (Index i = 0; i < size(); i += kWidth) {
        xsimd::fnma(Lanes(step), Lanes::load_aligned(v + i), Lanes::load_aligned(&values_[i]))
            .store_aligned(&values_[i]);
      }
    }
  }

  /// Shortens `step` to where a coefficient first reaches zero, and returns which; else -1.
  Index find_blocking_index(T direction, T& step) const {
    using Lanes = xsimd::batch<T>;
    const T* v = factor_.solution();
    Index blocking_index = -1;
    for (Index first = 0; first < size(); first += kWidth) {
      const Lanes signs = Lanes::load_aligned(&signs_[first]);
      const Lanes rate = Lanes::load_aligned(v + first) * signs * direction;
      const Lanes distance_to_zero =
          xsimd::max(Lanes::load_aligned(&values_[first]) * signs, Lanes(0));
      for (auto crossing = (rate * step > distance_to_zero).mask(); crossing;
           crossing &= crossing - 1) {
        const Index i = first + std::countr_zero(crossing);
        const T crossing_step = std::max(values_[i] * signs_[i], T(0)) / std::abs(v[i]);
        if (crossing_step > step) continue;
        step = crossing_step;
        blocking_index = i;
      }
    }
    return blocking_index;
  }

  void append(Index atom, T value, R sign, R pivot) {
    atoms_[size()] = static_cast<std::int32_t>(atom);
    values_[size()] = value;
    signs_[size()] = sign;
    factor_.append(pivot);
    if (size() == std::ssize(atoms_)) reserve();
  }

  void remove(Index position) {
    const Index last = size() - 1;
    atoms_[position] = atoms_[last];
    values_[position] = values_[last];
    signs_[position] = signs_[last];
    inner_products()[position] = inner_products()[last];
    factor_.remove(position);
  }

  void reserve() {
    const Index capacity = pad_length(2 * size() + 1);
    atoms_.resize(capacity);
    values_.resize(capacity);
    signs_.resize(capacity);
  }

  GramFactor<T> factor_;
  std::vector<std::int32_t> atoms_;
  Buffer<T> values_;
  Buffer<R> signs_;
};

}  // namespace sparsetomo::sparse
