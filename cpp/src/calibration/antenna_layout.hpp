// Relations between antennas that follow from their positions, and so not from their order.
#pragma once

#include <Eigen/Core>

#include "sparsetomo/setup.hpp"

namespace sparsetomo {

/// Receivers and transmitters at one position share a site.
struct AntennaSites {
  std::vector<Index> of_receiver{};
  /// Empty for plane waves.
  std::vector<Index> of_transmitter{};
  Index count = 0;
};

AntennaSites find_antenna_sites(const Setup& setup);

/// One antenna that both receives and transmits.
struct Transceiver {
  Index receiver;
  Index transmitter;
};

/// For two of these, reading (a.receiver, b.transmitter) equals (b.receiver, a.transmitter).
std::vector<Transceiver> find_transceivers(const Setup& setup);

/// (receiver, transmitter): the distance between the two, or along a plane wave's direction.
Eigen::ArrayXXd compute_path_lengths(const Setup& setup);

}  // namespace sparsetomo
