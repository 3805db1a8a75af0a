#pragma once

#include "physics/scattering_model.hpp"

namespace sparsetomo {

/// Consecutive transmitters whose readings have the same weights.
struct TransmitterRun {
  Index first, count;
};
std::vector<TransmitterRun> find_equal_weight_runs(const Eigen::MatrixXf& weights);

/// Multiplies the columns of each run by that run's matrix.
Eigen::MatrixXcf multiply_runs(const std::vector<TransmitterRun>& runs,
                               const std::vector<Eigen::MatrixXcf>& matrices,
                               const Eigen::MatrixXcf& columns);

/// For each transmitter, the right singular vectors of W G_S, with W the weights of its readings.
/// They are the currents that its receivers see. Amplitudes are (mode, transmitter) matrices, and
/// in them the data term is diagonal.
class RadiatingModes {
 public:
  RadiatingModes(const ScatteringModel& model, const Eigen::MatrixXf& weights);

  const Eigen::ArrayXXf& get_squared_singular_values() const { return squared_singular_values_; }
  Eigen::ArrayXXcf compute_amplitudes(const FieldArray& currents) const;
  /// The amplitudes of G_S^H data.
  Eigen::ArrayXXcf apply_data_adjoint(const Eigen::MatrixXcf& data) const;
  FieldArray compute_currents(const Eigen::ArrayXXcf& amplitudes) const;

 private:
  const ScatteringModel* model_;
  std::vector<TransmitterRun> runs_;
  // By run: amplitudes from Q^T J, the adjoint of that, and amplitudes from data.
  std::vector<Eigen::MatrixXcf> from_integrals_, to_coefficients_, from_data_;
  Eigen::ArrayXXf squared_singular_values_;
};

}  // namespace sparsetomo
