#pragma once

#include <memory>
#include <span>

#include "geometry/grid.hpp"

namespace sparsetomo {

/// What the antennas of a setup radiate into its homogeneous background at one frequency. The ports
/// are the transmitters and then the receivers, each of which radiates by reciprocity.
class AntennaModel {
 public:
  virtual ~AntennaModel() = default;

  /// The electric field of a port, with index component * points.size() + point. In TE it is
  /// (dH/dy, -dH/dx) / k, which is proportional to the electric field.
  virtual Eigen::VectorXcd evaluate_field(Index port, std::span<const Point> points) const = 0;
  /// What a receiver reads of a transmitter; 0 if the two coincide.
  virtual Complex evaluate_reading(Index receiver, Index transmitter) const = 0;
};

/// `setup` must outlive the model. With a `grid`, fields within its extent are tabulated, and the
/// singularity at an antenna is replaced by its mean over a pixel.
std::unique_ptr<AntennaModel> make_antenna_model(const Setup& setup, Index frequency,
                                                 const Grid* grid = nullptr);

/// Every antenna that has a position: such transmitters, then the receivers.
std::vector<Point> list_antenna_positions(const Setup& setup);

/// The distance from the imaged region to the closest antenna.
double compute_clearance(const Grid& grid, const Setup& setup);

}  // namespace sparsetomo
