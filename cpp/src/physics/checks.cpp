// The checks on a scan's description. Python and the command line rely on these too.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "geometry/grid.hpp"
#include "physics/circular_wall.hpp"
#include "runtime/require.hpp"
#include "sparsetomo/calibrate.hpp"
#include "sparsetomo/scan.hpp"

namespace sparsetomo {
namespace {

constexpr Index kMaxPixelsPerSide = 4096;
constexpr Index kMaxVoxelsPerSide = 512;
constexpr Index kMaxAntennas = 4096;
constexpr Index kMaxFrequencies = 4096;
constexpr Index kMaxReadings = Index{1} << 26;  // 1 GiB of fields.
// The solvers square fields in single precision. A unit source's field is of order 1.
constexpr double kMaxField = 1e12;

// Any microwave frequency written in MHz or GHz is below this.
constexpr double kMinFrequency = 1e5;
// An array that is this wide in both senses was given in millimetres.
constexpr double kMaxDistanceMetres = 20;
constexpr double kMaxDistanceWavelengths = 1000;
constexpr double kMaxRegionWavelengths = 300;
// Above this Nyquist rate, a grid that is too coarse is refined internally.
constexpr double kMinPixelsPerWavelength = 2;
// Maps that went through single precision may cross a bound by this much.
constexpr double kRounding = 1e-6;

bool is_finite(Point point) { return std::isfinite(compute_distance(point)); }

void check_count(Index count, Index limit, std::string_view name) {
  require(count > 0, name, " is empty");
  require(count <= limit, "there are ", count, " ", name, ", and the limit is ", limit);
}

void check_material(const std::vector<double>& permittivity,
                    const std::vector<double>& conductivity, std::string_view name) {
  for (const double value : permittivity) {
    require(std::isfinite(value), name, " has a permittivity that is NaN or infinite");
    require(value >= 1 - kRounding, name, " has a permittivity of ", value,
            "; give relative permittivity, which is at least 1");
  }
  for (const double value : conductivity) {
    require(std::isfinite(value), name, " has a conductivity that is NaN or infinite");
    require(value >= -kRounding * kRounding, name, " has a negative conductivity (", value,
            " S/m). The time factor is exp(-iwt), so loss is a positive imaginary part: "
            "conjugate a permittivity written for the time convention exp(+jwt)");
  }
}

template <class T>
void check_shape(const Matrix<T>& matrix, Index rows, Index cols, std::string_view name,
                 std::string_view expected) {
  require(matrix.rows == rows && matrix.cols == cols, name, " has shape (", matrix.rows, ", ",
          matrix.cols, "), but ", expected, " (", rows, ", ", cols, ")");
  require(std::ssize(matrix.values) == rows * cols, name, " holds ", matrix.values.size(),
          " values, which does not match its shape");
}

template <class T>
void check_readings(const std::vector<Matrix<T>>& readings, const Setup& setup,
                    std::string_view name) {
  require(std::ssize(readings) == setup.frequency_count(), name, " holds ", readings.size(),
          " frequencies, but the setup has ", setup.frequency_count(),
          "; the axes are (frequency, receiver, transmitter)");
  for (const auto& matrix : readings) {
    check_shape(matrix, setup.receiver_count(), setup.transmitter_count(), name,
                "at each frequency the setup needs (receivers, transmitters) =");
  }
}

/// Calls visit(name, index, position) for every antenna that has a position.
template <class Visit>
void for_each_antenna(const Setup& setup, Visit visit) {
  if (const auto* positions = setup.find_transmitter_positions()) {
    for (Index i = 0; const Point point : *positions) visit("transmitters", i++, point);
  }
  for (Index i = 0; const Point point : setup.receivers) visit("receivers", i++, point);
}

struct Wavelengths {
  double shortest = INFINITY;
  double longest = 0;
};

Wavelengths compute_wavelength_range(const Setup& setup) {
  Wavelengths range;
  for (Index f = 0; f < setup.frequency_count(); ++f) {
    const double wavelength = 2 * std::numbers::pi / setup.wavenumber(f).real();
    range = {std::min(range.shortest, wavelength), std::max(range.longest, wavelength)};
  }
  return range;
}

void check_antenna_distances(const Setup& setup, Point middle, std::string_view middle_name) {
  const double wavelength = compute_wavelength_range(setup).shortest;
  const double limit = std::max(kMaxDistanceMetres, kMaxDistanceWavelengths * wavelength);
  for_each_antenna(setup, [&](std::string_view name, Index i, Point point) {
    const double distance = compute_distance(point, middle);
    require(distance <= limit, name, "[", i, "] is ", distance, " m (", distance / wavelength,
            " wavelengths) from ", middle_name,
            ", which looks like millimetres; give lengths in metres");
  });
}

/// An antenna on the grid's outer edge, as in a borehole survey, is outside.
bool is_inside_region(const Grid& grid, Point point) {
  const double column = (point.x - grid.center.x) / grid.pixel + 0.5 * grid.nx;
  const double row = (point.y - grid.center.y) / grid.pixel + 0.5 * grid.ny;
  const double slice_count = std::max<Index>(grid.nz, 1);
  const double slice = (point.z - grid.center.z) / grid.pixel + 0.5 * slice_count;
  return std::min({column, row, slice, grid.nx - column, grid.ny - row, slice_count - slice}) >
             kRounding &&
         grid.contains(static_cast<Index>(slice) * grid.ny + static_cast<Index>(row),
                       static_cast<Index>(column));
}

void check_vectors(const std::vector<Point>& vectors, Index count, std::string_view name) {
  require(std::ssize(vectors) == count, name, " has ", vectors.size(), " entries, expected ",
          count);
  for (Index i = 0; const Point vector : vectors) {
    require(is_finite(vector) && compute_distance(vector) > 0, name, "[", i++,
            "] is zero, NaN or infinite");
  }
}

void check_vector_antennas(const Setup& setup) {
  constexpr double kTolerance = 1e-3;
  require(setup.polarization == Polarization::tm,
          "polarization 'TE' is for 2-D scans; in 3-D the antennas' axes set the polarization");
  require(!find_wall_radius(setup), "enclosure is for 2-D scans only");
  require(!setup.receiver_axes.empty(), "a 3-D scan needs receivers with axes: give Dipoles");
  check_vectors(setup.receiver_axes, setup.receiver_count(), "the receivers' axes");
  if (const auto* dipoles = std::get_if<Dipoles>(&setup.transmitters))
    return check_vectors(dipoles->axes, setup.transmitter_count(), "the transmitters' axes");
  const auto& waves = std::get<VectorPlaneWaves>(setup.transmitters);
  check_vectors(waves.polarizations, setup.transmitter_count(), "polarizations");
  for (Index i = 0; i < setup.transmitter_count(); ++i) {
    const Point direction = waves.directions[i], polarization = waves.polarizations[i];
    require(std::abs(compute_distance(direction) - 1) < kTolerance, "directions[", i,
            "] has length ", compute_distance(direction), ", expected 1");
    require(std::abs(compute_dot(direction, polarization)) <
                kTolerance * compute_distance(polarization),
            "polarizations[", i, "] is not perpendicular to directions[", i, "]");
  }
}

void check_planar_antennas(const Setup& setup) {
  require(setup.receiver_axes.empty(),
          "the receivers are 3-D dipoles, so transmitters must be Dipoles or VectorPlaneWaves");
  for_each_antenna(setup, [&](std::string_view name, Index i, Point point) {
    require(point.z == 0, name, "[", i, "] has z = ", point.z, " m, but a 2-D scan lies in z = 0");
  });
  const std::optional<double> radius = find_wall_radius(setup);
  if (!radius) return;
  require(std::isfinite(*radius) && *radius > 0 && *radius <= kMaxDistanceMetres,
          "enclosure radius must be a positive length of at most ", kMaxDistanceMetres,
          " metres, not ", *radius);
  require(*radius <= kMaxRegionWavelengths * compute_wavelength_range(setup).shortest,
          "enclosure radius ", *radius, " m exceeds the limit of ", kMaxRegionWavelengths,
          " wavelengths");
  require(setup.find_transmitter_positions(),
          "enclosure needs line sources inside it, not plane waves");
  for_each_antenna(setup, [&](std::string_view name, Index i, Point point) {
    require(compute_distance(point) < *radius, name, "[", i, "] is ", compute_distance(point),
            " m from the origin, but must be inside the enclosure of radius ", *radius, " m");
  });
  if (const auto* wall = std::get_if<DielectricWall>(&setup.enclosure)) {
    require(wall->thickness > 0 && wall->thickness <= *radius,
            "enclosure thickness must be a positive length in metres, at most the radius, not ",
            wall->thickness);
    check_material({wall->permittivity.real()}, {wall->permittivity.imag()}, "enclosure");
  }
}

void check_region_inside_wall(const Grid& grid, double wall_radius) {
  for (const Index pixel : list_pixels(compute_region_mask(grid))) {
    require(compute_distance(get_position(grid, pixel)) <= wall_radius,
            "grid reaches beyond the enclosure of radius ", wall_radius,
            " m; use a disc grid within it");
  }
}

}  // namespace

void check(const Grid& grid) {
  require(std::min(grid.ny, grid.nx) >= 1 && std::max(grid.ny, grid.nx) <= kMaxPixelsPerSide,
          "grid shape must be from 1 to ", kMaxPixelsPerSide, " pixels a side, not (", grid.ny,
          ", ", grid.nx, ")");
  require(grid.nz == 0 || (grid.nz > 0 && get_longest_side(grid) <= kMaxVoxelsPerSide),
          "a 3-D grid must have from 1 to ", kMaxVoxelsPerSide, " voxels a side, not (", grid.nz,
          ", ", grid.ny, ", ", grid.nx, ")");
  require(grid.nz > 0 || grid.center.z == 0,
          "a 2-D grid lies in z = 0, but its center has z = ", grid.center.z);
  require(std::isnormal(grid.pixel) && grid.pixel > 0,
          "grid side and pixel must be positive lengths in metres, but the pixel is ", grid.pixel);
  require(is_finite(grid.center), "grid center is NaN or infinite");
  if (!grid.radius) return;
  require(std::isfinite(*grid.radius) && *grid.radius > 0,
          "grid radius must be a positive length in metres, not ", *grid.radius);
  require(grid.contains(grid.nz / 2 * grid.ny + grid.ny / 2, grid.nx / 2), "grid radius ",
          *grid.radius, " m holds no pixel");
}

void check(const Setup& setup) {
  check_count(setup.frequency_count(), kMaxFrequencies, "frequencies");
  check_count(setup.transmitter_count(), kMaxAntennas, "transmitters");
  check_count(setup.receiver_count(), kMaxAntennas, "receivers");
  const Index readings =
      setup.frequency_count() * setup.receiver_count() * setup.transmitter_count();
  check_count(readings, kMaxReadings, "readings (frequencies x receivers x transmitters)");

  for (const double frequency : setup.frequencies) {
    require(std::isfinite(frequency) && frequency > 0,
            "frequencies must be positive and finite, not ", frequency);
    require(frequency >= kMinFrequency, "frequencies are in hertz, and ", frequency,
            " looks like GHz or MHz; write 2.4 GHz as 2.4e9");
  }

  const Medium& medium = setup.background;
  for (const Index count : {std::ssize(medium.permittivity), std::ssize(medium.conductivity)}) {
    require(count == 1 || count == setup.frequency_count(), "background has ", count,
            " values, but needs one, or one for each of the ", setup.frequency_count(),
            " frequencies");
  }
  check_material(medium.permittivity, medium.conductivity, "background");

  if (const auto* waves = std::get_if<PlaneWaves>(&setup.transmitters)) {
    for (const double angle : waves->angles) {
      require(std::isfinite(angle), "transmitters has an angle that is NaN or infinite");
    }
  }
  Point sum;
  double count = 0;
  for_each_antenna(setup, [&](std::string_view name, Index i, Point point) {
    require(is_finite(point), name, "[", i, "] is NaN or infinite");
    sum = {sum.x + point.x, sum.y + point.y, sum.z + point.z};
    ++count;
  });
  check_antenna_distances(setup, {sum.x / count, sum.y / count, sum.z / count},
                          "the middle of the antennas");
  setup.get_rank() == 3 ? check_vector_antennas(setup) : check_planar_antennas(setup);
}

void check(const Grid& grid, const Setup& setup) {
  check(grid);
  check(setup);
  require(grid.get_rank() == setup.get_rank(), "grid is ", grid.get_rank(),
          "-D, but the antennas are ", setup.get_rank(), "-D");
  // The least that any solve needs: its images, and their copies in the caller and the bindings.
  constexpr double kMinBytesPerVoxel = 800;
  if (grid.nz > 0) {
    require_memory(kMinBytesPerVoxel * grid.size(),
                   join("a volume of shape (", grid.nz, ", ", grid.ny, ", ", grid.nx, ")"));
  }
  const double wavelength = compute_wavelength_range(setup).longest;
  const double side = get_extent(grid);
  require(side <= kMaxRegionWavelengths * wavelength, "grid is ", side, " m (", side / wavelength,
          " wavelengths) across, which looks like millimetres; give lengths in metres");
  require(kMinPixelsPerWavelength * grid.pixel <= wavelength,
          "grid resolves none of the frequencies: its pixel is ", grid.pixel,
          " m and the longest wavelength is ", wavelength,
          " m. Use more pixels, and give lengths in metres, not millimetres");
  check_antenna_distances(setup, grid.center, "the grid's center");
  for_each_antenna(setup, [&](std::string_view name, Index i, Point point) {
    require(!is_inside_region(grid, point), name, "[", i, "] at (", point.x, ", ", point.y,
            grid.nz > 0 ? join(", ", point.z) : "",
            ") m is inside the imaged region; use a smaller grid, or a disc grid within the "
            "antennas");
  });
  if (const auto radius = find_wall_radius(setup)) check_region_inside_wall(grid, *radius);
}

void check(const Maps& maps, const Grid& grid, std::string_view name) {
  const auto check_map = [&](const auto& map, std::string_view quantity) {
    check_shape(map, grid.get_row_count(), grid.nx, join("the ", quantity, " of ", name),
                "the grid has shape");
  };
  check_map(maps.permittivity, "permittivity");
  if (!maps.conductivity.empty()) check_map(maps.conductivity, "conductivity");
  if (!maps.metal.empty()) check_map(maps.metal, "metal mask");
  require(grid.get_rank() == 2 || std::ranges::none_of(maps.metal.values, std::identity()), name,
          " has metal, which is modelled in 2-D scans only");
  check_material(maps.permittivity.values, maps.conductivity.values, name);
  for (const DispersionTerm& term : maps.dispersion) {
    check_map(term.amplitude, "dispersion amplitude");
    const auto is_finite_value = [](auto value) { return std::isfinite(std::abs(value)); };
    require(std::ranges::all_of(term.amplitude.values, is_finite_value) &&
                std::ranges::all_of(term.response, is_finite_value),
            "the dispersion of ", name, " holds NaN or infinity");
  }
}

void check(const Maps& maps, const Grid& grid, const Setup& setup, std::string_view name) {
  check(maps, grid, name);
  for (const DispersionTerm& term : maps.dispersion) {
    require(std::ssize(term.response) == setup.frequency_count(), "the dispersion of ", name,
            " has ", term.response.size(), " values, but the setup has ", setup.frequency_count(),
            " frequencies");
  }
}

void check(const Measurement& data) {
  data.grid ? check(*data.grid, data.setup) : check(data.setup);
  check_readings(data.scattered, data.setup, "scattered");
  for (const auto& field : data.scattered) {
    for (const Complex value : field.values) {
      const double size = std::abs(value.real()) + std::abs(value.imag());
      require(std::isfinite(size), "scattered holds NaN or infinity; mask the pairs not measured");
      require(size <= kMaxField, "scattered holds a value of ", size,
              "; calibrate it to the field of unit sources");
    }
  }
  if (!data.weights.empty()) {
    check_readings(data.weights, data.setup, "weights");
    bool any_measured = false;
    for (const auto& weights : data.weights) {
      for (const double weight : weights.values) {
        require(std::isfinite(weight) && weight >= 0,
                "weights must be finite and not negative, but one is ", weight);
        any_measured |= weight > 0;
      }
    }
    require(any_measured, "no reading is left: mask is false, or weights is 0, everywhere");
  }
  if (data.reference) {
    require(data.grid.has_value(), "reference needs the grid that it is drawn on: give grid too");
    check(*data.reference, *data.grid, data.setup, "reference");
  }
  if (data.calibration) check(*data.calibration, data.setup);
}

}  // namespace sparsetomo
