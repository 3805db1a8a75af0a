#pragma once

#include "geometry/grid.hpp"

namespace sparsetomo {

/// The path lengths from the transmitters through the centre of a grid to the receivers. Divided by
/// their phase, the readings of a weak scatterer are band-limited functions of the wavenumber.
class AntennaDelays {
 public:
  AntennaDelays(const Setup& setup, const Grid& grid);

  /// exp(i Re(wavenumber) path length), as a (receiver, transmitter) matrix.
  Eigen::MatrixXcd compute_phasors(Complex wavenumber) const;
  /// The most that a path through another point of the grid differs by: the band limit, in metres.
  double get_band_limit() const { return band_limit_; }

 private:
  Eigen::VectorXd receivers_, transmitters_;
  double band_limit_;
};

}  // namespace sparsetomo
