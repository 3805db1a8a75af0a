#pragma once

#include "geometry/grid.hpp"
#include "optimization/quadratic_term.hpp"
#include "regularization/irls_state.hpp"

namespace sparsetomo {

/// weight sum log(v + epsilon^2) / 2, with v the smaller eigenvalue of the local covariance of
/// grad x in the complex plane. It vanishes where permittivity and conductivity change together.
class SharedEdgeRegularizer final : public QuadraticTerm {
 public:
  /// `state` must outlive it. The smaller eigenvalue counts as at least `min_eigenvalue_ratio`
  /// times the larger.
  SharedEdgeRegularizer(const Grid& grid, Vector center, const IrlsState& state, float weight,
                        float min_eigenvalue_ratio)
      : QuadraticTerm(std::move(center)),
        grid_(grid),
        state_(state),
        weight_(weight),
        min_eigenvalue_ratio_(min_eigenvalue_ratio) {}

  void update_majorizer(const Vector& x) override;
  void add_hessian_product(const Vector& direction, Vector& product) const override;
  void add_hessian_diagonal(Vector& diagonal) const override;

 private:
  Grid grid_;
  const IrlsState& state_;
  float weight_, min_eigenvalue_ratio_;
  // Each pixel's symmetric 2 x 2 weight on differences of (Re x, Im x); empty for a real image.
  Eigen::ArrayXf real_real_, real_imag_, imag_imag_;
};

}  // namespace sparsetomo
