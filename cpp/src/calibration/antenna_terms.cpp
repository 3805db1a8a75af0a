#include "calibration/antenna_terms.hpp"

namespace sparsetomo {
namespace {

// Adding a constant to the receivers' terms and subtracting it from the transmitters' changes no
// reading, so the normal matrix is singular without a ridge.
constexpr double kRelativeRidge = 1e-8;

}  // namespace

AntennaTermSolver::AntennaTermSolver(const Eigen::ArrayXXd& precision,
                                     const Eigen::ArrayXd& ridge) {
  Eigen::ArrayXd diagonal = (1 + kRelativeRidge) * sum_per_antenna(precision);
  if (ridge.size() > 0) diagonal += ridge;
  diagonal = (diagonal > 0).select(diagonal, 1);
  inverse_receiver_diagonal_ = diagonal.head(precision.rows()).inverse();
  scaled_coupling_ = precision.colwise() * inverse_receiver_diagonal_;
  Eigen::MatrixXd complement = -precision.matrix().transpose() * scaled_coupling_;
  complement.diagonal() += diagonal.tail(precision.cols()).matrix();
  schur_complement_.compute(complement);
}

Eigen::MatrixXcd AntennaTermSolver::solve(const Eigen::MatrixXcd& right_hand_sides) const {
  const Index count = right_hand_sides.cols();
  Eigen::MatrixXd parts(right_hand_sides.rows(), 2 * count);
  parts << right_hand_sides.real(), right_hand_sides.imag();
  Eigen::MatrixXd receivers = parts.topRows(scaled_coupling_.rows());
  Eigen::MatrixXd transmitters = parts.bottomRows(scaled_coupling_.cols());
  transmitters.noalias() -= scaled_coupling_.transpose() * receivers;
  schur_complement_.solveInPlace(transmitters);
  receivers.array().colwise() *= inverse_receiver_diagonal_;
  receivers.noalias() -= scaled_coupling_ * transmitters;
  parts << receivers, transmitters;
  Eigen::MatrixXcd terms(parts.rows(), count);
  terms.real() = parts.leftCols(count);
  terms.imag() = parts.rightCols(count);
  return terms;
}

Eigen::ArrayXd AntennaTermSolver::compute_variances() const {
  Eigen::MatrixXd covariance =
      Eigen::MatrixXd::Identity(scaled_coupling_.cols(), scaled_coupling_.cols());
  schur_complement_.solveInPlace(covariance);
  const Eigen::MatrixXd product = scaled_coupling_ * covariance;
  Eigen::ArrayXd variances(scaled_coupling_.rows() + scaled_coupling_.cols());
  variances << inverse_receiver_diagonal_ +
                   product.cwiseProduct(scaled_coupling_).rowwise().sum().array(),
      covariance.diagonal().array();
  return variances;
}

Eigen::ArrayXXcd expand_terms(const Eigen::ArrayXcd& terms, Index receiver_count) {
  return Eigen::ArrayXXcd::NullaryExpr(
      receiver_count, terms.size() - receiver_count,
      [&](Index r, Index t) { return terms[r] + terms[receiver_count + t]; });
}

Eigen::ArrayXXcd expand_factors(const Eigen::ArrayXcd& factors, Index receiver_count) {
  return Eigen::ArrayXXcd::NullaryExpr(
      receiver_count, factors.size() - receiver_count,
      [&](Index r, Index t) { return factors[r] * factors[receiver_count + t]; });
}

}  // namespace sparsetomo
