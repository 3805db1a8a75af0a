// The total field E of one frequency that minimizes, for a given contrast,
//   rho |(I - G_D Lambda) E - E^i|^2 + |W (G_S Lambda E - E^s)|^2,
// and how that least cost varies with the contrast. Contrasts have one value per pixel.
#pragma once

#include "inverse/objective/radiating_modes.hpp"

namespace sparsetomo {

class FieldFit {
 public:
  /// rho is that of the cost alpha^2 (state term) + (1 - alpha^2) (data term), in which the
  /// measured readings have weights of mean square 1.
  FieldFit(Linearization linearization, Eigen::MatrixXcf data, const Eigen::MatrixXf& weights,
           double alpha);

  /// Fits the field to this contrast, and returns the cost.
  double update(const Eigen::VectorXcf& contrast, float tolerance);
  const FieldArray& get_field() const { return field_; }
  /// Whether the last field solve met its tolerance.
  bool has_converged() const { return has_converged_; }
  /// |W (E^s - F(chi))|^2, with the fields of the forward problem.
  double get_squared_residual() const { return squared_residual_; }

  // After a small change in the contrast, with the field fitted anew, the cost is higher by
  //   Re sum conj(s) (apply_metric(s) - 2 get_multiplier()),   s = compute_response(change).
  Eigen::MatrixXcf compute_response(const Eigen::VectorXcf& change) const;
  Eigen::VectorXcf apply_response_adjoint(const Eigen::MatrixXcf& response) const;
  Eigen::MatrixXcf apply_metric(const Eigen::MatrixXcf& response) const {
    return multiply_runs(runs_, metrics_, response);
  }
  const Eigen::MatrixXcf& get_multiplier() const { return multiplier_; }

 private:
  Linearization linearization_;
  Eigen::MatrixXcf data_;
  Eigen::MatrixXf weights_;
  float rho_;
  std::vector<TransmitterRun> runs_;
  std::vector<Eigen::MatrixXcf> sensitivities_, metrics_;  // by run
  Eigen::MatrixXcf multiplier_;
  FieldArray correction_, field_;
  double squared_residual_ = 0;
  bool has_converged_ = false;
};

}  // namespace sparsetomo
