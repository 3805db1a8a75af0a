// The description of a scanner and of an object. Units are SI and the time factor is exp(-iwt).
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

/// A position or a direction. `z` is 0 in a 2-D scan.
struct Point {
  double x = 0;
  double y = 0;
  double z = 0;
  bool operator==(const Point&) const = default;
};

/// `count` points on a circle about the origin, anticlockwise from `start_angle` (radians).
SPARSETOMO_API std::vector<Point> ring(Index count, double radius, double start_angle = 0);

/// The imaging domain: square pixels or cubic voxels. Images are (iy, ix), and y grows with the
/// row. A volume is its slices from the lowest z up, so its row index is iz * ny + iy.
struct SPARSETOMO_API Grid {
  Index ny = 0;
  Index nx = 0;
  double pixel = 0;
  Point center{};
  /// If set, only pixels centred within this distance of `center` may differ from the background.
  std::optional<double> radius{};
  /// The number of slices of a volume; 0 for a 2-D grid.
  Index nz = 0;

  static Grid square(Index pixels, double side, Point center = {});
  static Grid disc(Index pixels, double radius, Point center = {});
  static Grid cube(Index pixels, double side, Point center = {});
  static Grid ball(Index pixels, double radius, Point center = {});

  int get_rank() const { return nz > 0 ? 3 : 2; }
  Index get_row_count() const { return nz > 0 ? nz * ny : ny; }
  Index size() const { return get_row_count() * nx; }
  /// The centre of a pixel.
  Point position(Index row, Index ix) const;
  /// Whether a pixel belongs to the imaged region.
  bool contains(Index row, Index ix) const;
  bool operator==(const Grid&) const = default;
};

/// Unit line sources, each radiating (i/4) H0(k r).
struct LineSources {
  std::vector<Point> positions;
  bool operator==(const LineSources&) const = default;
};

/// Unit plane waves exp(ik (x cos a + y sin a)), with angles a in radians.
struct PlaneWaves {
  std::vector<double> angles;
  bool operator==(const PlaneWaves&) const = default;
};

/// 3-D unit dipoles. One along p radiates (I + grad grad / k^2) exp(ikr) / (4 pi r) p.
struct Dipoles {
  std::vector<Point> positions;
  std::vector<Point> axes;
  bool operator==(const Dipoles&) const = default;
};

/// 3-D plane waves: polarization exp(ik direction . r), with unit directions.
struct VectorPlaneWaves {
  std::vector<Point> directions;
  std::vector<Point> polarizations;
  bool operator==(const VectorPlaneWaves&) const = default;
};

/// Relative permittivity and conductivity in S/m: one value of each, or one per frequency.
struct Medium {
  std::vector<double> permittivity{1.0};
  std::vector<double> conductivity{0.0};
  bool operator==(const Medium&) const = default;
};

/// The field that lies along the axis of a 2-D scan: E_z in TM, and H_z in TE.
enum class Polarization { tm, te };

/// A perfectly conducting circular wall about the origin, with the antennas inside it.
struct MetalWall {
  double radius = 0;
  bool operator==(const MetalWall&) const = default;
};

/// A circular wall about the origin, with the antennas inside it and air outside it.
struct DielectricWall {
  /// Of the inner surface.
  double radius = 0;
  double thickness = 0;
  Complex permittivity = 1;
  bool operator==(const DielectricWall&) const = default;
};

using Enclosure = std::variant<std::monostate, MetalWall, DielectricWall>;

struct SPARSETOMO_API Setup {
  std::vector<double> frequencies;
  std::variant<LineSources, PlaneWaves, Dipoles, VectorPlaneWaves> transmitters;
  std::vector<Point> receivers;
  Medium background{};
  /// 2-D only.
  Polarization polarization = Polarization::tm;
  /// 2-D only.
  Enclosure enclosure{};
  /// 3-D only: receiver i reads receiver_axes[i] . E.
  std::vector<Point> receiver_axes{};

  /// 2 or 3, by the type of `transmitters`.
  int get_rank() const { return transmitters.index() < 2 ? 2 : 3; }
  Index transmitter_count() const;
  Index receiver_count() const { return std::ssize(receivers); }
  Index frequency_count() const { return std::ssize(frequencies); }
  /// Null for plane waves.
  const std::vector<Point>* find_transmitter_positions() const;
  /// The background's complex relative permittivity at the frequency of this index.
  Complex background_permittivity(Index frequency) const;
  Complex wavenumber(Index frequency) const;
  bool operator==(const Setup&) const = default;
};

/// Adds amplitude(pixel) response[f] to the complex relative permittivity at frequency f of a
/// setup. The response is 0 at the lowest frequency.
struct DispersionTerm {
  Matrix<double> amplitude;
  std::vector<Complex> response;
};

/// An object, as (grid.get_row_count(), grid.nx) maps of its values at the lowest frequency.
/// Without dispersion terms, its permittivity and conductivity differ from the background's by the
/// same amount at every frequency.
struct Maps {
  /// Relative.
  Matrix<double> permittivity;
  /// In S/m. As an input, an empty one stands for the background's.
  Matrix<double> conductivity{};
  /// Not 0 in a perfect conductor. Empty without one.
  Matrix<std::uint8_t> metal{};
  std::vector<DispersionTerm> dispersion{};
};

/// One (receiver, transmitter) matrix per frequency.
using FieldData = std::vector<Matrix<Complex>>;

/// The checks that every call makes first. Each throws std::invalid_argument naming the cause.
SPARSETOMO_API void check(const Grid& grid);
SPARSETOMO_API void check(const Setup& setup);
/// Also refuses an antenna inside the imaged region, and a grid that resolves no frequency.
SPARSETOMO_API void check(const Grid& grid, const Setup& setup);
/// `name` is the argument's name in the message.
SPARSETOMO_API void check(const Maps& maps, const Grid& grid, std::string_view name);
/// Also matches the dispersion terms with the frequencies.
SPARSETOMO_API void check(const Maps& maps, const Grid& grid, const Setup& setup,
                          std::string_view name);

}  // namespace sparsetomo
