// What the greedy solvers share.
#pragma once

#include "sparse/batch.hpp"

namespace sparsetomo::sparse {

/// About the root of the rounding error: the fraction of an energy to which a running difference of
/// energies is accurate. Added to such a divisor, it keeps noise from deciding a comparison.
template <class T>
constexpr Real<T> kRidge = sizeof(Real<T>) == 4 ? 3e-4 : 1e-8;

inline Index get_max_atom_count(const GreedyOptions& options, Index length, Index count) {
  return std::min({options.nonzeros.value_or(count), count, length});
}

/// Whether a residual of this norm meets the tolerance, as far as rounding lets one tell.
template <class T>
bool is_within_tolerance(double residual_norm, const Signal<T>& signal,
                         const GreedyOptions& options) {
  return options.tolerance &&
         residual_norm <= *options.tolerance * signal.scale + 8 * kRoundingError<T> * signal.norm;
}

}  // namespace sparsetomo::sparse
