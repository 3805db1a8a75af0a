// Perfect conductors as a fixed structure of a scene, and their masks in `Maps`.
#pragma once

#include "geometry/contour.hpp"
#include "physics/structure_response.hpp"

namespace sparsetomo {

struct Conductors {
  std::vector<Contour> outlines{};
  /// The size of their finest detail, in metres.
  double resolution = 0;

  bool is_empty() const { return outlines.empty(); }
  bool operator==(const Conductors& other) const;

  /// (receiver, transmitter): what they scatter by themselves.
  Eigen::MatrixXcf compute_scattered_field(const Setup& setup, Index frequency) const;
  /// Appends them to the wall's response on a grid, or to an empty one.
  void add_response(const Setup& setup, Index frequency, const Grid& grid,
                    StructureResponse& response) const;
};

/// The metal of the maps, which must not be empty, within the imaged region.
PixelMask read_metal_mask(const Maps& maps, const Grid& grid);

Conductors trace_conductors(const Maps& maps, const Grid& grid);

/// Replaces the values in and enclosed by the metal of `maps`, which no field reaches. Those next
/// to its surface continue the values outside, so that a dielectric in contact has no gap.
Image replace_shielded_values(Image values, const Maps& maps, const Grid& grid);

}  // namespace sparsetomo
