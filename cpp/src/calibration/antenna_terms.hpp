// Weighted least squares with one additive term per antenna. Gains, drift and the lack of
// reciprocity all take this form once they are linearized.
#pragma once

#include <Eigen/Cholesky>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

/// Minimizes sum_rt precision_rt |y_rt - x_r - x_t|^2 + sum_i ridge_i |x_i|^2. A vector of terms
/// holds the receivers, then the transmitters.
class AntennaTermSolver {
 public:
  /// An empty `ridge` only fixes the terms that the readings do not determine.
  explicit AntennaTermSolver(const Eigen::ArrayXXd& precision, const Eigen::ArrayXd& ridge = {});

  /// The terms for each column of right-hand sides, which are sum_per_antenna(precision y).
  Eigen::MatrixXcd solve(const Eigen::MatrixXcd& right_hand_sides) const;

  /// The diagonal of the inverse normal matrix: the posterior variance of each term.
  Eigen::ArrayXd compute_variances() const;

 private:
  // The receivers' block is diagonal, so only the transmitters' Schur complement is factorized.
  Eigen::ArrayXd inverse_receiver_diagonal_;
  Eigen::MatrixXd scaled_coupling_;
  Eigen::LLT<Eigen::MatrixXd> schur_complement_;
};

/// The row sums, then the column sums.
template <class Expression>
auto sum_per_antenna(const Expression& values) {
  Eigen::Array<typename Expression::Scalar, Eigen::Dynamic, 1> sums(values.rows() + values.cols());
  sums << values.rowwise().sum(), values.colwise().sum().transpose();
  return sums;
}

/// (r, t) = terms[r] + terms[receiver_count + t].
Eigen::ArrayXXcd expand_terms(const Eigen::ArrayXcd& terms, Index receiver_count);

/// (r, t) = factors[r] factors[receiver_count + t].
Eigen::ArrayXXcd expand_factors(const Eigen::ArrayXcd& factors, Index receiver_count);

}  // namespace sparsetomo
