// The volume integral equation of one frequency on one grid:
//   E^t = E^i + G_D Lambda E^t,   E^s = G_S Lambda E^t.
// Solvers see the physics through these operators alone. Data are (receiver, transmitter) matrices.
// A contrast here is the diagonal of Lambda, with one entry per row of a FieldArray. In TE
// and 3-D the entries between the components of a pixel may follow (kernels/row_weights.hpp), and
// the Jacobian's adjoint always returns them.
#pragma once

#include <optional>

#include "kernels/krylov.hpp"
#include "physics/antenna_basis.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {

class ScatteringModel {
 public:
  /// `tolerance` is the relative error allowed in E^i and G_S.
  ScatteringModel(const Setup& setup, Index frequency, const Grid& grid,
                  StructureResponse structures, double tolerance, Kernel kernel = Kernel::spectral);

  const Grid& get_grid() const { return grid_; }
  int get_component_count() const { return get_row_count() / grid_.size(); }
  Index get_row_count() const { return basis_.fields.get_row_count(); }
  /// One value per pixel, repeated for each component.
  Eigen::VectorXcf expand_pixels(const Eigen::VectorXcf& values) const {
    return values.replicate(get_component_count(), 1);
  }
  /// The transpose of `expand_pixels`.
  template <class Scalar>
  Eigen::VectorX<Scalar> sum_components(const Eigen::VectorX<Scalar>& values) const {
    Eigen::VectorX<Scalar> sum = values.head(grid_.size());
    for (int c = 1; c < get_component_count(); ++c)
      sum += values.segment(c * sum.size(), sum.size());
    return sum;
  }

  /// G_S = get_readout() Q^T and E^i = Q[:, :rank] get_basis().transmitters, with Q the basis.
  const AntennaBasis& get_basis() const { return basis_; }
  const Eigen::MatrixXcf& get_readout() const { return readout_; }
  const DomainOperator& get_domain_operator() const { return domain_; }

  /// E^i, one field per transmitter.
  FieldArray compute_incident_field() const;
  /// G_D currents.
  FieldArray apply_domain_operator(const FieldArray& currents) const;
  /// G_D^H fields.
  FieldArray apply_domain_adjoint(FieldArray fields) const;
  /// For each row, the field of its own component that this contrast radiates in a unit field.
  Eigen::VectorXcf compute_self_field(const Eigen::VectorXcf& contrast) const;
  /// G_S diag(weights) currents. Empty weights stand for ones.
  Eigen::MatrixXcf apply_data_operator(const FieldArray& currents,
                                       const Eigen::VectorXcf& weights = {}) const;
  /// G_S^H data.
  FieldArray apply_data_adjoint(const Eigen::MatrixXcf& data) const;

  /// The total fields of the basis members that span the transmitters. Nothing if the solve does
  /// not converge and `require_convergence` is set.
  std::optional<FieldArray> solve_transmitter_fields(const Eigen::VectorXcf& contrast,
                                                     const KrylovOptions& options,
                                                     bool require_convergence) const;
  /// E^s, or nothing if the solve does not converge.
  std::optional<Eigen::MatrixXcf> compute_scattered_field(const Eigen::VectorXcf& contrast,
                                                          const KrylovOptions& options) const;

 private:
  Grid grid_;
  AntennaBasis basis_;
  DomainOperator domain_;
  Eigen::MatrixXcf readout_;
};

/// The fields of all antennas inside an object, which give the data and their Jacobian J. It begins
/// in the empty background, where J is the Born operator.
class Linearization {
 public:
  /// `model` must outlive it.
  explicit Linearization(const ScatteringModel& model);

  /// Moves to another object, starting the field solves from the last one's, and returns the
  /// predicted data. Their error is about the square of `options.tolerance`.
  Eigen::MatrixXcf update(const Eigen::VectorXcf& contrast, const KrylovOptions& options);
  /// Whether the last update's field solves met their tolerance.
  bool has_converged() const { return has_converged_; }

  Eigen::MatrixXcf apply_jacobian(const Eigen::VectorXcf& change) const;
  Eigen::VectorXcf apply_jacobian_adjoint(const Eigen::MatrixXcf& data) const;
  /// About the squared norm of each of J's columns.
  Eigen::VectorXf estimate_sensitivity() const;

  const ScatteringModel& get_model() const { return *model_; }
  /// (I - G_D Lambda)^-1 Q: the total fields of the model's basis.
  const FieldArray& get_fields() const { return fields_; }
  /// T T^H and R^H R, with T the basis's transmitters and R the model's readout.
  const Eigen::MatrixXcf& get_transmitter_gram() const { return transmitter_gram_; }
  const Eigen::MatrixXcf& get_receiver_gram() const { return receiver_gram_; }

 private:
  /// Data from a (transmitter basis, basis) matrix of integrals.
  Eigen::MatrixXcf convert_to_data(const Eigen::MatrixXcf& integrals) const;

  const ScatteringModel* model_;
  FieldArray fields_;
  Eigen::MatrixXcf transmitter_gram_, receiver_gram_;
  bool has_converged_ = true;
};

}  // namespace sparsetomo
