// FISTA for  min 0.5 s^H G s - Re c^H s + penalty |s|_1,  with G = A^H A and c = A^H y.
#pragma once

#include <span>

#include "sparse/scalar.hpp"
#include "sparsetomo/sparse.hpp"

namespace sparsetomo::sparse {

struct Outcome {
  Index iterations = 0;
  bool converged = false;
};

/// Writes the correlations c - G code, which equal A^H (y - A code).
template <class T>
using Correlate = std::function<void(const T* code, T* correlations)>;

/// Improves `code` in place, with one call of `correlate` an iteration, and finds its own step.
/// `norms` are those of the atoms; approximate values suffice, and zero holds a coefficient at
/// zero. It stops when every correlation is within tolerance x penalty + absolute_tolerance x norm
/// of optimal.
template <class T>
Outcome run_fista(const Correlate<T>& correlate, std::span<const Real<T>> norms, double penalty,
                  const SolveOptions& options, double absolute_tolerance, T* code);

}  // namespace sparsetomo::sparse
