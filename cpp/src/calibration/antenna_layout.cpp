#include "calibration/antenna_layout.hpp"

#include <algorithm>

#include "geometry/point_vector.hpp"

namespace sparsetomo {
namespace {

double compute_squared_distance(Point a, Point b) {
  return (to_vector(a) - to_vector(b)).squaredNorm();
}

/// Positions within this distance, a phase of 1e-4 at the highest frequency, are the same.
double get_position_tolerance(const Setup& setup) {
  const auto highest = std::ranges::max_element(setup.frequencies) - setup.frequencies.begin();
  return 1e-4 / std::abs(setup.wavenumber(highest));
}

}  // namespace

AntennaSites find_antenna_sites(const Setup& setup) {
  const double squared_tolerance = std::pow(get_position_tolerance(setup), 2);
  std::vector<Point> positions;
  const auto assign_site = [&](Point position) {
    const Index site =
        std::ranges::find_if(positions,
                             [&](Point other) {
                               return compute_squared_distance(position, other) < squared_tolerance;
                             }) -
        positions.begin();
    if (site == std::ssize(positions)) positions.push_back(position);
    return site;
  };
  AntennaSites sites;
  for (const Point position : setup.receivers) sites.of_receiver.push_back(assign_site(position));
  if (const auto* transmitters = setup.find_transmitter_positions()) {
    for (const Point position : *transmitters)
      sites.of_transmitter.push_back(assign_site(position));
  }
  sites.count = std::ssize(positions);
  return sites;
}

std::vector<Transceiver> find_transceivers(const Setup& setup) {
  const auto* positions = setup.find_transmitter_positions();
  if (!positions) return {};
  const double squared_tolerance = std::pow(get_position_tolerance(setup), 2);
  const auto* dipoles = std::get_if<Dipoles>(&setup.transmitters);
  std::vector<Transceiver> transceivers;
  for (Index t = 0; t < setup.transmitter_count(); ++t) {
    for (Index r = 0; r < setup.receiver_count(); ++r) {
      if (compute_squared_distance(setup.receivers[r], (*positions)[t]) < squared_tolerance &&
          (!dipoles || compute_squared_distance(setup.receiver_axes[r], dipoles->axes[t]) < 1e-8)) {
        transceivers.push_back({r, t});
        break;
      }
    }
  }
  return transceivers;
}

Eigen::ArrayXXd compute_path_lengths(const Setup& setup) {
  const auto* positions = setup.find_transmitter_positions();
  const auto* scalar_waves = std::get_if<PlaneWaves>(&setup.transmitters);
  const auto compute_length = [&](Index r, Index t) {
    const Point receiver = setup.receivers[r];
    if (positions) return std::sqrt(compute_squared_distance(receiver, (*positions)[t]));
    const Point direction =
        scalar_waves ? Point{std::cos(scalar_waves->angles[t]), std::sin(scalar_waves->angles[t])}
                     : std::get<VectorPlaneWaves>(setup.transmitters).directions[t];
    return to_vector(receiver).dot(to_vector(direction));
  };
  return Eigen::ArrayXXd::NullaryExpr(setup.receiver_count(), setup.transmitter_count(),
                                      compute_length);
}

}  // namespace sparsetomo
