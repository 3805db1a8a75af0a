#include "physics/constants.hpp"

namespace sparsetomo {

const std::vector<Point>* Setup::find_transmitter_positions() const {
  if (const auto* lines = std::get_if<LineSources>(&transmitters)) return &lines->positions;
  if (const auto* dipoles = std::get_if<Dipoles>(&transmitters)) return &dipoles->positions;
  return nullptr;
}

Index Setup::transmitter_count() const {
  if (const auto* positions = find_transmitter_positions()) return std::ssize(*positions);
  if (const auto* waves = std::get_if<PlaneWaves>(&transmitters)) return std::ssize(waves->angles);
  return std::ssize(std::get<VectorPlaneWaves>(transmitters).directions);
}

Complex Setup::background_permittivity(Index frequency) const {
  const auto get_value = [&](const std::vector<double>& values) {
    return values.at(values.size() == 1 ? 0 : frequency);
  };
  return {get_value(background.permittivity),
          get_value(background.conductivity) *
              compute_loss_per_conductivity(frequencies.at(frequency))};
}

Complex Setup::wavenumber(Index frequency) const {
  return 2 * kPi * frequencies.at(frequency) / kSpeedOfLight *
         std::sqrt(background_permittivity(frequency));
}

}  // namespace sparsetomo
