#pragma once

#include "physics/structure_response.hpp"
#include "sparsetomo/setup.hpp"

namespace sparsetomo {

/// A few fields Q that span what all antennas radiate onto a grid, so that field solves and
/// products cost by the object's size in wavelengths and not by the number of antennas.
/// The fields are near orthogonal, and each has the size of its largest use: the strongest is
/// about 1 per row. One absolute tolerance therefore suits solves for all of them.
struct AntennaBasis {
  /// Zero outside the imaged region. The leading ones span the transmitters alone.
  FieldArray fields;
  /// E^i = Q[:, :get_transmitter_rank()] transmitters.
  Eigen::MatrixXcf transmitters;
  /// g(receiver, row)^T = Q receivers.
  Eigen::MatrixXcf receivers;

  Index get_transmitter_rank() const { return transmitters.rows(); }
};

/// `tolerance` is the relative error allowed in any antenna's field.
AntennaBasis compute_antenna_basis(const Setup& setup, Index frequency, const Grid& grid,
                                   const StructureResponse& structures, double tolerance);

}  // namespace sparsetomo
