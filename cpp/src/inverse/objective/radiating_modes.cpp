// With G_S = R Q^T and Q^T conj(Q) = L L^H, the currents U = conj(Q) L^-H are orthonormal and
// W G_S U = W R L. The modes are U V, with V the eigenvectors of that small matrix's Gram matrix.
#include "inverse/objective/radiating_modes.hpp"

#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

std::vector<TransmitterRun> find_equal_weight_runs(const Eigen::MatrixXf& weights) {
  std::vector<TransmitterRun> runs;
  for (Index t = 0; t < weights.cols(); ++t) {
    if (t == 0 || weights.col(t) != weights.col(t - 1)) runs.push_back({t, 0});
    ++runs.back().count;
  }
  return runs;
}

Eigen::MatrixXcf multiply_runs(const std::vector<TransmitterRun>& runs,
                               const std::vector<Eigen::MatrixXcf>& matrices,
                               const Eigen::MatrixXcf& columns) {
  Eigen::MatrixXcf result(matrices[0].rows(), columns.cols());
  for (Index i = 0; const auto [first, count] : runs)
    result.middleCols(first, count) =
        multiply_matrices(matrices[i++], columns.middleCols(first, count));
  return result;
}

RadiatingModes::RadiatingModes(const ScatteringModel& model, const Eigen::MatrixXf& weights)
    : model_(&model),
      runs_(find_equal_weight_runs(weights)),
      from_integrals_(runs_.size()),
      to_coefficients_(runs_.size()),
      from_data_(runs_.size()),
      squared_singular_values_(model.get_readout().cols(), weights.cols()) {
  using Eigen::MatrixXcf;
  // L = S V sqrt(E) from the eigensystem of the Gram matrix, scaled by S to a unit diagonal.
  const MatrixXcf gram = compute_gram_matrix(model.get_basis().fields);
  const Eigen::VectorXf scale = gram.diagonal().real().cwiseSqrt(),
                        inverse_scale = scale.cwiseInverse();
  const HermitianEigensystem system =
      decompose_hermitian(inverse_scale.asDiagonal() * gram * inverse_scale.asDiagonal());
  // On a tiny grid, Q may be dependent to rounding error.
  const Eigen::VectorXf roots = (system.values.array().max(0.f) + 1e-5f).sqrt();
  const MatrixXcf whitening =
      roots.cwiseInverse().asDiagonal() * system.vectors.adjoint() * inverse_scale.asDiagonal();
  const MatrixXcf radiation = multiply_matrices(
      model.get_readout(), scale.asDiagonal() * system.vectors * roots.asDiagonal());
  parallel_for(std::ssize(runs_), [&](Index i) {
    throw_if_cancelled();
    const MatrixXcf weighted = weights.col(runs_[i].first).asDiagonal() * radiation;
    const HermitianEigensystem modes =
        decompose_hermitian(multiply_matrices(weighted.adjoint(), weighted));
    squared_singular_values_.middleCols(runs_[i].first, runs_[i].count).colwise() =
        modes.values.array().max(0.f);
    from_integrals_[i] = multiply_matrices(modes.vectors.adjoint(), whitening);
    to_coefficients_[i] = from_integrals_[i].adjoint();
    from_data_[i] = multiply_matrices(radiation, modes.vectors).adjoint();
  });
}

Eigen::ArrayXXcf RadiatingModes::compute_amplitudes(const FieldArray& currents) const {
  const FieldArray& basis = model_->get_basis().fields;
  return multiply_runs(runs_, from_integrals_,
                       correlate_fields(basis, basis.get_field_count(), {}, currents));
}

Eigen::ArrayXXcf RadiatingModes::apply_data_adjoint(const Eigen::MatrixXcf& data) const {
  return multiply_runs(runs_, from_data_, data);
}

FieldArray RadiatingModes::compute_currents(const Eigen::ArrayXXcf& amplitudes) const {
  return conjugate_fields(combine_fields(
      model_->get_basis().fields, multiply_runs(runs_, to_coefficients_, amplitudes).conjugate()));
}

}  // namespace sparsetomo
