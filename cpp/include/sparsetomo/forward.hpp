// From an object to its fields: E^t = E^i + G_D Lambda E^t and E^s = G_S Lambda E^t.
#pragma once

#include <cstdint>
#include <span>

#include "sparsetomo/scan.hpp"

namespace sparsetomo {

/// How the Green's function is discretised.
enum class Kernel {
  spectral,  ///< Truncated in the Fourier domain (Vico, Greengard and Ferrando 2016).
  pulse,     ///< Richmond's method of moments, with each pixel an equal-area disc.
};

struct SimulateOptions {
  /// Norm of the added complex Gaussian noise, as a share of the field's norm at each frequency.
  double noise = 0;
  std::uint64_t seed = 0;
  /// Relative residual at which the field solves stop. They run in single precision.
  double tolerance = 1e-5;
  Kernel kernel = Kernel::spectral;
};

/// The field that `object` scatters. A grid too coarse for the object is refined internally.
SPARSETOMO_API Measurement simulate(const Maps& object, const Grid& grid, const Setup& setup,
                                    const SimulateOptions& options = {}, const Hooks& hooks = {});

/// Many objects in parallel, sharing the operators. Object i draws its noise from seed + i.
SPARSETOMO_API std::vector<FieldData> simulate(std::span<const Maps> objects, const Grid& grid,
                                               const Setup& setup,
                                               const SimulateOptions& options = {},
                                               const Hooks& hooks = {});

/// The field at the receivers in the empty background; 0 where a receiver is on its transmitter.
SPARSETOMO_API FieldData incident_field(const Setup& setup);

struct GreenMatrices {
  Matrix<Complex> domain;     ///< G_D: (pixel, pixel), with pixels in row order.
  Matrix<Complex> receivers;  ///< G_S: (receiver, pixel); 0 outside the imaged region.
};

/// Dense Green's matrices for a setup of one frequency, with k^2 and the pixel area folded in.
/// With the pulse kernel, a dense solve equals `simulate`. With the spectral one they differ a
/// little, because `simulate` first turns pixel means into the values at the pixels' centres.
SPARSETOMO_API GreenMatrices green_matrices(const Grid& grid, const Setup& setup,
                                            Kernel kernel = Kernel::spectral,
                                            const Hooks& hooks = {});

/// The same, into memory that `allocate(rows, cols)` gives, first for G_D and then for G_S.
SPARSETOMO_API void green_matrices(const Grid& grid, const Setup& setup, Kernel kernel,
                                   const Hooks& hooks,
                                   const std::function<Complex*(Index, Index)>& allocate);

}  // namespace sparsetomo
