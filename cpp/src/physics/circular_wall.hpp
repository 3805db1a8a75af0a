// The reflection from a circular wall of inner radius a, as a term of the axial field's Green's
// function:  (i/4) sum_n R_n J_n(k r) J_n(k r') exp(i n (phi - phi')).
#pragma once

#include <optional>

#include "physics/hankel.hpp"
#include "physics/structure_response.hpp"
#include "sparsetomo/setup.hpp"

namespace sparsetomo {

/// The inner radius of the setup's wall, if it has one.
std::optional<double> find_wall_radius(const Setup& setup);

class CircularWall {
 public:
  /// The series has the relative error `tolerance` out to the farthest antenna or `source_radius`.
  /// The setup must have a wall.
  CircularWall(const Setup& setup, Index frequency, double source_radius, double tolerance);

  /// (point, mode): the axial field of the modes J_n(k r) H_n(k a) cos(n phi), and then sin(n phi).
  Eigen::MatrixXcd evaluate_axial_modes(std::span<const Point> points) const;
  /// The modes' electric fields, with rows as in AntennaModel::evaluate_field.
  Eigen::MatrixXcd evaluate_modes(std::span<const Point> points) const;
  /// The diagonal of M in u(r) M u(r')^T.
  const Eigen::VectorXcd& get_coupling() const { return coupling_; }

 private:
  Complex wavenumber_;
  bool is_te_;
  Index max_order_;
  CylinderFunctions at_wall_;
  Eigen::VectorXcd coupling_;
};

/// Empty for a setup without a wall.
StructureResponse compute_wall_response(const Setup& setup, Index frequency, const Grid& grid,
                                        double tolerance);

}  // namespace sparsetomo
