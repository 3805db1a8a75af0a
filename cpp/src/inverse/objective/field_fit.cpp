// With A = I - G_D Lambda and K = W G_S Lambda A^-1, a transmitter's field is
//   e = A^-1 (e^i + K^H (K K^H + rho)^-1 (W e^s - K e^i)).
// G_S = R Q^T has low rank, and Lambda A^-1 is symmetric, so K = W R (Lambda F)^T with F = A^-1 Q.
// With H = R^H W^2 R, Gamma = F^T |Lambda|^2 conj(F) and the forward problem's residual r,
//   e = A^-1 (e^i + conj(Lambda F) m),   (H Gamma + rho) m = R^H W^2 r,
// which takes two rounds of field solves and one system of the size of that rank.
#include "inverse/objective/field_fit.hpp"

#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

FieldFit::FieldFit(Linearization linearization, Eigen::MatrixXcf data,
                   const Eigen::MatrixXf& weights, double alpha)
    : linearization_(std::move(linearization)),
      data_(std::move(data)),
      weights_(weights),
      rho_(alpha * alpha / (1 - alpha * alpha) * std::max(weights.squaredNorm(), 1e-30f) /
           std::max<Index>(1, (weights.array() > 0).count())),
      runs_(find_equal_weight_runs(weights)),
      metrics_(runs_.size()),
      correction_(linearization_.get_model().get_row_count(), weights.cols()) {
  for (const TransmitterRun run : runs_) {
    const Eigen::MatrixXcf weighted =
        weights.col(run.first).asDiagonal() * linearization_.get_model().get_readout();
    sensitivities_.push_back(multiply_matrices(weighted.adjoint(), weighted));
  }
}

double FieldFit::update(const Eigen::VectorXcf& pixel_contrast, float tolerance) {
  using Eigen::MatrixXcf;
  constexpr int kMaxIterations = 500;
  const ScatteringModel& model = linearization_.get_model();
  const Eigen::VectorXcf contrast = model.expand_pixels(pixel_contrast);
  const MatrixXcf residual =
      (data_ - linearization_.update(contrast, {tolerance, kMaxIterations})).cwiseProduct(weights_);
  const FieldArray& responses = linearization_.get_fields();
  const MatrixXcf gamma = compute_gram_matrix(responses, contrast.cwiseAbs2().cast<Complex32>());
  const MatrixXcf right_hand_side =
      multiply_matrices(model.get_readout().adjoint(), residual.cwiseProduct(weights_));
  multiplier_.resize(right_hand_side.rows(), right_hand_side.cols());
  parallel_for(std::ssize(runs_), [&](Index i) {
    throw_if_cancelled();
    const auto [first, count] = runs_[i];
    MatrixXcf system = multiply_matrices(sensitivities_[i], gamma) / rho_;
    system.diagonal().array() += 1;
    MatrixXcf columns(system.rows(), system.cols() + count);
    columns << sensitivities_[i], right_hand_side.middleCols(first, count);
    columns = solve_linear_system(system, columns);
    metrics_[i] = columns.leftCols(system.cols());
    multiplier_.middleCols(first, count) = columns.rightCols(count);
  });

  const MatrixXcf m = multiplier_ / rho_;
  const FieldArray sources =
      conjugate_fields(scale_rows(contrast, combine_fields(responses, m.conjugate())));
  const MatrixXcf& transmitters = model.get_basis().transmitters;
  const float strength = transmitters.norm() / std::sqrt(transmitters.cols());
  has_converged_ = solve_fields(model.get_domain_operator(), contrast, sources,
                                {tolerance * strength, kMaxIterations}, correction_);
  field_ = combine_fields(responses, transmitters);
  accumulate_fields(1, field_, 1, correction_);

  squared_residual_ = residual.squaredNorm();
  const double cost_reduction =
      right_hand_side.conjugate().cwiseProduct(multiply_matrices(gamma, m)).real().sum();
  return std::max(0.0, squared_residual_ - cost_reduction);
}

Eigen::MatrixXcf FieldFit::compute_response(const Eigen::VectorXcf& change) const {
  const FieldArray& responses = linearization_.get_fields();
  return correlate_fields(responses, responses.get_field_count(),
                          linearization_.get_model().expand_pixels(change), field_);
}

Eigen::VectorXcf FieldFit::apply_response_adjoint(const Eigen::MatrixXcf& response) const {
  return linearization_.get_model()
      .sum_components(contract_fields(linearization_.get_fields(), response.conjugate(), field_))
      .conjugate();
}

}  // namespace sparsetomo
