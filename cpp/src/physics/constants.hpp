#pragma once

#include "geometry/grid.hpp"

namespace sparsetomo {

inline constexpr Complex kI{0, 1};
inline constexpr double kSpeedOfLight = 299'792'458.0;
inline constexpr double kVacuumPermittivity = 8.8541878128e-12;

/// The imaginary relative permittivity that 1 S/m gives at a frequency in hertz.
inline double compute_loss_per_conductivity(double frequency) {
  return 1 / (2 * kPi * frequency * kVacuumPermittivity);
}

/// The wavelength in the background, in metres.
inline double compute_wavelength(const Setup& setup, Index frequency) {
  return 2 * kPi / std::abs(setup.wavenumber(frequency));
}

}  // namespace sparsetomo
