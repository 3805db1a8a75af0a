// Scattering by bodies with closed outlines in 2-D, from the electric-field integral equation
//   Z currents = V,   E^s = -V_receivers^T currents,
// with V the antennas' fields tested on the outlines. TM has one line current per node, and TE one
// current per segment with its charges at the nodes (Maue's form). With the self term
// g(spacing / 2 pi), the trapezoid rule is of third order.
#pragma once

#include "geometry/contour.hpp"
#include "physics/antenna_model.hpp"
#include "physics/circular_wall.hpp"

namespace sparsetomo {

struct Body {
  Contour outline;
  /// Of the unknowns. At least 4.
  Index node_count;
  /// Empty for a perfect conductor. A dielectric takes the surface impedance of a disc of its size
  /// for each harmonic, which is exact for discs and for good conductors, and otherwise
  /// approximate.
  std::optional<Complex> contrast{};
};

/// For each order, dF/dr / F just outside a dielectric disc, with F the axial field.
std::vector<Complex> compute_disc_admittances(Complex wavenumber, double radius, Complex contrast,
                                              bool is_te, Index max_order);

/// The antennas and the Green's function of one frequency, for bodies within a grid's extent.
class BoundaryModel {
 public:
  /// `setup` must outlive it. The wall's series has the relative error `tolerance`.
  BoundaryModel(const Setup& setup, Index frequency, const Grid& grid, double tolerance);

  /// The ports that solutions include, as in AntennaModel; at first, all.
  std::vector<Index> transmitters, receivers;

 private:
  friend class BoundarySolution;

  Complex wavenumber_;
  bool is_te_;
  std::unique_ptr<AntennaModel> antennas_;
  HankelTable hankel_;
  std::optional<CircularWall> wall_;
  Eigen::MatrixXcf wall_excitation_;  // (mode, port)
};

/// The currents that every port induces on some bodies.
class BoundarySolution {
 public:
  /// `model` must outlive it.
  BoundarySolution(const BoundaryModel& model, std::span<const Body> bodies);

  /// (receiver, transmitter).
  const Eigen::MatrixXcf& get_scattered_field() const { return scattered_; }

  /// The derivatives of the scattered field, one per column, by the outward displacements of a body
  /// that `evaluate_fourier_basis` lists (Hadamard's formula).
  Eigen::MatrixXcf compute_shape_jacobian(Index body, Index max_order) const;
  /// The derivative by the contrast of a dielectric body, as one column.
  Eigen::VectorXcf compute_contrast_jacobian(Index body) const;

  /// Appends the bodies to the wall's response on a grid, or to an empty one.
  void add_response(const Grid& grid, StructureResponse& response) const;

 private:
  struct Mesh {
    Index first, count;
    double spacing, radius;
    std::optional<Complex> contrast;
  };
  /// The circulant matrices from a dielectric's currents to its tangential electric field, and in
  /// TE to k times its axial field.
  struct SurfaceImpedance {
    Eigen::MatrixXcf electric, magnetic;
  };

  SurfaceImpedance compute_surface_impedance(const Mesh& mesh, Complex contrast) const;
  /// Differences along each outline: from rows at segments to rows at nodes for `offset` 0, and
  /// from nodes to segments for 1.
  template <class Rows>
  Rows differentiate_rows(const Rows& values, Index offset) const;
  /// From fields at `sources_`, with rows as in AntennaModel, to the right-hand side.
  Eigen::MatrixXcf project_fields(const Eigen::MatrixXcd& fields) const;
  Eigen::MatrixXcf assemble_green_matrix(const Contour& points) const;
  /// (unknown, row): the field of each unit current, with rows as in AntennaModel. Currents and
  /// charges are spread over discs of `core_radius`.
  Eigen::MatrixXcf evaluate_modes(std::span<const Point> points, double core_radius) const;
  /// For each column w of `weights`, fields_receivers^T diag(w) fields_transmitters.
  Eigen::MatrixXcf correlate_ports(const Eigen::MatrixXcf& fields,
                                   const Eigen::MatrixXcf& weights) const;

  const BoundaryModel* model_;
  std::vector<Mesh> meshes_;
  /// Segment i joins the nodes i and i + 1. Currents are at the nodes in TM and at the segments'
  /// midpoints in TE.
  Contour nodes_, sources_, segments_;
  Eigen::MatrixXcf impedance_, wall_projection_, currents_, scattered_;
};

/// (sample, function): 1, cos(t), sin(t) ... sin(max_order t) at t = 2 pi (sample + offset) /
/// count.
Eigen::MatrixXf evaluate_fourier_basis(Index count, Index max_order, double offset = 0);

}  // namespace sparsetomo
