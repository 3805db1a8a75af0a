// Building blocks for an inversion method: the predicted data and their Jacobian.
#pragma once

#include <memory>
#include <span>

#include "sparsetomo/scan.hpp"

namespace sparsetomo {

/// The forward model at one object. The Jacobian J maps a change of complex relative permittivity,
/// the same at every frequency, to the change of the scattered field. It is 0 outside the imaged
/// region, and metal is held fixed. Copies share their state, and several threads may use one.
class SPARSETOMO_API LinearizedModel {
 public:
  /// The scattered field.
  const FieldData& get_predicted() const;
  /// J change, for a map of shape (grid.get_row_count(), grid.nx).
  FieldData apply_jacobian(const Matrix<Complex>& change, const Hooks& hooks = {}) const;
  /// J^H fields.
  Matrix<Complex> apply_jacobian_adjoint(const FieldData& fields, const Hooks& hooks = {}) const;

 private:
  friend class ForwardModel;
  struct State;
  std::shared_ptr<const State> state_;
};

/// The operators of one grid and setup, built once for any number of objects. Several threads may
/// share one.
class SPARSETOMO_API ForwardModel {
 public:
  /// `tolerance` is the relative residual of the field solves, and about the error of the Jacobian.
  ForwardModel(const Grid& grid, const Setup& setup, double tolerance = 1e-4);

  /// Unlike `simulate`, it takes a permittivity below 1 and a negative conductivity, which the
  /// iterates of an unconstrained method reach.
  LinearizedModel linearize(const Maps& object, const Hooks& hooks = {}) const;
  /// Many objects in parallel.
  std::vector<LinearizedModel> linearize(std::span<const Maps> objects,
                                         const Hooks& hooks = {}) const;

 private:
  friend class LinearizedModel;
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace sparsetomo
