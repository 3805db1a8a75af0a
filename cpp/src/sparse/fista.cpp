#include "sparse/fista.hpp"

#include <Eigen/Core>

#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo::sparse {
namespace {

// Testing optimality costs as much as the rest of an iteration on a small Gram matrix.
constexpr Index kIterationsPerTest = 4;
// With this few atoms, reading the clock in every iteration would show in the time.
constexpr Index kMaxAtomsForRarePolling = 512;
// Each restart tries a longer step: only the curvature on the support limits it.
constexpr double kRelaxation = 0.8;

template <class T>
using Array = Eigen::ArrayX<T>;

template <class T>
Real<T> compute_real_dot(const Array<T>& left, const Array<T>& right) {
  return std::real(left.matrix().dot(right.matrix()));
}

/// Soft thresholding, in place.
template <class T>
void apply_soft_threshold(Array<T>& code, const Array<Real<T>>& limits, Real<T> scale,
                          bool nonnegative) {
  using R = Real<T>;
  if constexpr (kIsComplex<T>) {
    constexpr R kMinNormal = std::numeric_limits<R>::min();
    for (Index j = 0; j < code.size(); ++j) {
      const R size = magnitude(code[j]);
      code[j] *= std::max(size - scale * limits[j], R(0)) / std::max(size, kMinNormal);
    }
  } else if (nonnegative) {
    code = (code - scale * limits).max(R(0));
  } else {
    code -= code.min(scale * limits).max(-scale * limits);
  }
}

}  // namespace

// With W = diag(1 / norms^2) and the correlations g(s) = c - G s, an iteration is
//   z = s + momentum (s - s_before),   s_next = shrink(z + W g(z) / L, W penalty / L).
// g is affine, so g(z) follows from g(s) and g(s_before). That leaves the one product an
// iteration for g(s_next), which also shows whether the curvature along the step exceeded L.
// The momentum restarts when it opposes the step (O'Donoghue and Candes 2015).
template <class T>
Outcome run_fista(const Correlate<T>& correlate, std::span<const Real<T>> norms, double penalty,
                  const SolveOptions& options, double absolute_tolerance, T* code) {
  using R = Real<T>;
  const Index n = std::ssize(norms);
  const Eigen::Map<const Array<R>> atom_norms(norms.data(), n);
  const Array<R> metric = atom_norms.square();
  const Array<R> weights = (metric > 0).select(metric.inverse(), R(0));
  const Array<R> limits = R(penalty) * weights;
  Array<T> s = Eigen::Map<Array<T>>(code, n), g(n);
  correlate(s.data(), g.data());
  Array<T> z = s, g_z = g, next(n), g_next(n), step(n), work(n);

  R noise = 0;
  const auto is_optimal = [&] {
    work = s * metric;
    noise = kRoundingError<T> * std::sqrt(compute_real_dot(s, work));
    require(std::isfinite(noise + compute_real_dot(g, g)),
            "the iteration diverged: the dictionary gave values that are not finite, or its "
            "adjoint does not match it");
    const R base = R(options.tolerance * penalty), threshold = R(absolute_tolerance) + noise;
    for (Index j = 0; j < n; ++j) {
      const R size = magnitude(s[j]);
      const R constrained_magnitude = get_constrained_magnitude(g[j], options.nonnegative);
      const R error = size > 0 ? magnitude(g[j] - s[j] * (R(penalty) / size))
                               : constrained_magnitude - R(penalty);
      if (error > base + threshold * norms[j] && norms[j] > 0) return false;
    }
    return true;
  };

  Outcome outcome{0, is_optimal()};
  R lipschitz = 1, t = 1;
  while (!outcome.converged && outcome.iterations < options.max_iterations) {
    if (n > kMaxAtomsForRarePolling || outcome.iterations % 16 == 15) throw_if_cancelled();
    ++outcome.iterations;
    next = z + g_z * (weights * (1 / lipschitz));
    apply_soft_threshold(next, limits, 1 / lipschitz, options.nonnegative);
    correlate(next.data(), g_next.data());
    step = next - z;
    work = g_z - g_next;
    const R curvature = compute_real_dot(step, work);
    work = step * metric;
    const R length = compute_real_dot(step, work);
    if (length > 0 && curvature > lipschitz * length + noise * std::sqrt(length)) {
      lipschitz = R(1.1) * curvature / length;
      continue;
    }
    step = next - s;
    if (compute_real_dot(step, work) < 0) {
      t = 1;
      lipschitz *= R(kRelaxation);
    }
    const R t_next = (1 + std::sqrt(1 + 4 * t * t)) / 2, momentum = (t - 1) / t_next;
    t = t_next;
    z = next + momentum * step;
    g_z = g_next + momentum * (g_next - g);
    s.swap(next);
    g.swap(g_next);
    if (outcome.iterations % kIterationsPerTest == 0) outcome.converged = is_optimal();
  }
  outcome.converged = outcome.converged || is_optimal();
  std::copy_n(s.data(), n, code);
  return outcome;
}

#define INSTANTIATE(T)                                                                 \
  template Outcome run_fista<T>(const Correlate<T>&, std::span<const Real<T>>, double, \
                                const SolveOptions&, double, T*);
SPARSETOMO_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace sparsetomo::sparse
