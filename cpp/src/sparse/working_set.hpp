// The lasso  min 0.5 s^H G s - Re c^H s + penalty |s|_1  on a working set: solve it on the
// support and the atoms that most violate the optimality conditions, check all atoms, and repeat.
#pragma once

#include <memory>

#include "sparse/quadratic.hpp"

namespace sparsetomo::sparse {

enum class LassoMethod {
  fista,
  /// The active-set method where it applies (real, and a support of moderate size); else FISTA.
  fastest
};

/// Holds scratch space: make one for each thread, and use it for many signals.
template <class T>
class LassoSolver {
 public:
  /// `norms` are the atoms', the square roots of G's diagonal. Approximate values suffice.
  LassoSolver(std::span<const Real<T>> norms, LassoMethod method, const SolveOptions& options);
  LassoSolver(LassoSolver&&) noexcept;
  ~LassoSolver();

  /// Improves `code`, which may be empty or an earlier answer.
  Outcome solve(const Quadratic<T>& problem, double penalty, Code<T>& code);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sparsetomo::sparse
