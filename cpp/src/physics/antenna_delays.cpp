#include "physics/antenna_delays.hpp"

namespace sparsetomo {

AntennaDelays::AntennaDelays(const Setup& setup, const Grid& grid)
    : receivers_(setup.receiver_count()),
      transmitters_(setup.transmitter_count()),
      band_limit_(get_extent(grid)) {
  for (Index r = 0; r < receivers_.size(); ++r)
    receivers_[r] = compute_distance(setup.receivers[r], grid.center);
  for (Index t = 0; t < transmitters_.size(); ++t) {
    if (const auto* positions = setup.find_transmitter_positions()) {
      transmitters_[t] = compute_distance((*positions)[t], grid.center);
    } else if (const auto* waves = std::get_if<VectorPlaneWaves>(&setup.transmitters)) {
      transmitters_[t] = compute_dot(waves->directions[t], grid.center);
    } else {
      const double angle = std::get<PlaneWaves>(setup.transmitters).angles[t];
      transmitters_[t] = compute_dot({std::cos(angle), std::sin(angle)}, grid.center);
    }
  }
}

Eigen::MatrixXcd AntennaDelays::compute_phasors(Complex wavenumber) const {
  const auto to_phasor = [&](double length) { return std::polar(1.0, wavenumber.real() * length); };
  const Eigen::VectorXcd receivers = receivers_.unaryExpr(to_phasor);
  const Eigen::RowVectorXcd transmitters = transmitters_.transpose().unaryExpr(to_phasor);
  return receivers.lazyProduct(transmitters);
}

}  // namespace sparsetomo
