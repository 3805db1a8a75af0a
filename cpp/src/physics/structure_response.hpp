#pragma once

#include "kernels/field_array.hpp"

namespace sparsetomo {

/// What the fixed structures of a scene, such as a wall, add to the Green's function on a grid:
/// u(r) M u(r')^T, with one field u per mode. Empty without structures.
struct StructureResponse {
  /// u: (row, mode), and 0 outside the imaged region.
  FieldArray modes;
  /// M, which is symmetric.
  Eigen::MatrixXcf coupling;
  /// (mode, port): the structures add modes * amplitudes to the ports' fields.
  Eigen::MatrixXcf amplitudes;
};

}  // namespace sparsetomo
