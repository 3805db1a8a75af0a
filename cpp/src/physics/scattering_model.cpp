#include "physics/scattering_model.hpp"

#include "kernels/dense.hpp"
#include "physics/green_kernel.hpp"

namespace sparsetomo {

ScatteringModel::ScatteringModel(const Setup& setup, Index frequency, const Grid& grid,
                                 StructureResponse structures, double tolerance, Kernel kernel)
    : grid_(grid),
      basis_(compute_antenna_basis(setup, frequency, grid, structures, tolerance)),
      domain_(make_domain_kernel(grid, setup.wavenumber(frequency), get_component_count(), kernel),
              std::move(structures.modes),
              Complex32(compute_pixel_strength(grid, setup.wavenumber(frequency), kernel)) *
                  structures.coupling),
      readout_(Complex32(compute_pixel_strength(grid, setup.wavenumber(frequency), kernel)) *
               basis_.receivers.transpose()) {}

FieldArray ScatteringModel::compute_incident_field() const {
  return combine_fields(basis_.fields, basis_.transmitters);
}

FieldArray ScatteringModel::apply_domain_operator(const FieldArray& currents) const {
  return domain_.apply(currents);
}

FieldArray ScatteringModel::apply_domain_adjoint(FieldArray fields) const {
  return conjugate_fields(domain_.apply(conjugate_fields(std::move(fields))));
}

Eigen::VectorXcf ScatteringModel::compute_self_field(const Eigen::VectorXcf& contrast) const {
  FieldArray currents(get_row_count(), get_component_count());
  for (Index row = 0; row < get_row_count(); ++row)
    currents.set_entry(row, row / grid_.size(), contrast[row]);
  const FieldArray fields = domain_.apply(currents);
  return Eigen::VectorXcf::NullaryExpr(get_row_count(),
                                       [&](Index row) { return fields(row, row / grid_.size()); });
}

Eigen::MatrixXcf ScatteringModel::apply_data_operator(const FieldArray& currents,
                                                      const Eigen::VectorXcf& weights) const {
  return multiply_matrices(readout_,
                           correlate_fields(basis_.fields, readout_.cols(), weights, currents));
}

FieldArray ScatteringModel::apply_data_adjoint(const Eigen::MatrixXcf& data) const {
  return conjugate_fields(
      combine_fields(basis_.fields, multiply_matrices(readout_.adjoint(), data).conjugate()));
}

std::optional<FieldArray> ScatteringModel::solve_transmitter_fields(
    const Eigen::VectorXcf& contrast, const KrylovOptions& options,
    bool require_convergence) const {
  const FieldArray incident = copy_leading_fields(basis_.fields, basis_.get_transmitter_rank());
  FieldArray total = incident;
  if (!solve_fields(domain_, contrast, incident, options, total) && require_convergence) return {};
  return total;
}

std::optional<Eigen::MatrixXcf> ScatteringModel::compute_scattered_field(
    const Eigen::VectorXcf& contrast, const KrylovOptions& options) const {
  // With the receivers' fields too, the error is of second order in the residual, so about 0.6 of
  // the iterations reach the same accuracy. That pays where the receivers add few fields.
  if (2 * basis_.fields.get_block_count() <= 3 * count_blocks(basis_.get_transmitter_rank())) {
    Linearization linearization(*this);
    const float tolerance = std::max(options.tolerance, 0.3f * std::sqrt(options.tolerance));
    Eigen::MatrixXcf field = linearization.update(contrast, {tolerance, options.max_iterations});
    if (!linearization.has_converged()) return {};
    return field;
  }
  const std::optional<FieldArray> total = solve_transmitter_fields(contrast, options, true);
  if (!total) return {};
  return multiply_matrices(apply_data_operator(*total, contrast), basis_.transmitters);
}

Linearization::Linearization(const ScatteringModel& model)
    : model_(&model),
      fields_(model.get_basis().fields),
      transmitter_gram_(multiply_matrices(model.get_basis().transmitters,
                                          model.get_basis().transmitters.adjoint())),
      receiver_gram_(multiply_matrices(model.get_readout().adjoint(), model.get_readout())) {}

Eigen::MatrixXcf Linearization::convert_to_data(const Eigen::MatrixXcf& integrals) const {
  return multiply_matrices(multiply_matrices(model_->get_readout(), integrals.transpose()),
                           model_->get_basis().transmitters);
}

// With A = I - G_D X and the residual S = Q - A F of approximate fields F,
//   Q^T X A^-1 Q = F^T X Q + S^T X A^-1 Q,
// so taking F for A^-1 Q in the last term leaves an error of second order.
Eigen::MatrixXcf Linearization::update(const Eigen::VectorXcf& contrast,
                                       const KrylovOptions& options) {
  const FieldArray& basis = model_->get_basis().fields;
  const Index rank = transmitter_gram_.rows();
  FieldArray residual(fields_.get_row_count(), fields_.get_field_count());
  has_converged_ =
      solve_fields(model_->get_domain_operator(), contrast, basis, options, fields_, &residual);
  return convert_to_data(correlate_fields(fields_, rank, contrast, basis) +
                         correlate_fields(residual, rank, contrast, fields_));
}

// By reciprocity the derivative is R diag(change) E, with R the receivers' total fields.
Eigen::MatrixXcf Linearization::apply_jacobian(const Eigen::VectorXcf& change) const {
  return convert_to_data(correlate_fields(fields_, transmitter_gram_.rows(), change, fields_));
}

Eigen::VectorXcf Linearization::apply_jacobian_adjoint(const Eigen::MatrixXcf& data) const {
  const Eigen::MatrixXcf integrals = multiply_matrices(
      multiply_matrices(model_->get_basis().transmitters, data.adjoint()), model_->get_readout());
  return contract_tensor_fields(fields_, integrals, fields_, model_->get_component_count())
      .conjugate();
}

// The antennas use the basis fields nearly independently, so their powers add.
Eigen::VectorXf Linearization::estimate_sensitivity() const {
  return compute_row_powers(fields_, transmitter_gram_.diagonal().real())
      .cwiseProduct(compute_row_powers(fields_, receiver_gram_.diagonal().real()));
}

}  // namespace sparsetomo
