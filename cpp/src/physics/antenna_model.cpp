#include "physics/antenna_model.hpp"

#include <algorithm>

#include "geometry/point_vector.hpp"
#include "physics/constants.hpp"
#include "physics/hankel.hpp"

namespace sparsetomo {
namespace {

// The mean of a logarithmic peak over the pixel that holds it is its value at this many pixels.
constexpr double kMinDistanceInPixels = 0.35;

bool are_coincident(Complex wavenumber, Point a, Point b) {
  return std::norm(wavenumber * compute_distance(a, b)) < 1e-18;
}

HankelTable make_hankel_table(std::span<const Point> antennas, const Grid* grid,
                              Complex wavenumber) {
  if (!grid) return {wavenumber, 0, -1};
  const double radius = 0.5 * get_diagonal(*grid);
  const auto get_range = [&](Point antenna) { return compute_distance(antenna, grid->center); };
  const auto [nearest, farthest] = std::ranges::minmax(antennas, {}, get_range);
  return {wavenumber, get_range(nearest) - radius, get_range(farthest) + radius};
}

/// Line sources and plane waves in 2-D, whose axial field is also the field that TM solves for.
class TmAntennaModel : public AntennaModel {
 public:
  TmAntennaModel(const Setup& setup, Index frequency, const Grid* grid)
      : setup_(setup),
        wavenumber_(setup.wavenumber(frequency)),
        positions_(list_antenna_positions(setup)),
        min_distance_(grid ? kMinDistanceInPixels * grid->pixel : 0),
        hankel_(make_hankel_table(positions_, grid, wavenumber_)) {
    if (const auto* waves = std::get_if<PlaneWaves>(&setup.transmitters)) {
      for (const double angle : waves->angles)
        directions_.push_back({std::cos(angle), std::sin(angle)});
    }
  }

  Eigen::VectorXcd evaluate_field(Index port, std::span<const Point> points) const override {
    return Eigen::VectorXcd::NullaryExpr(
        points.size(), [&](Index i) { return evaluate_axial_field(port, points[i]); });
  }

  Complex evaluate_reading(Index receiver, Index transmitter) const override {
    const Point point = setup_.receivers[receiver];
    if (directions_.empty() && are_coincident(wavenumber_, positions_[transmitter], point))
      return 0;
    return evaluate_axial_field(transmitter, point);
  }

 protected:
  Complex evaluate_axial_field(Index port, Point point) const {
    const Index line = port - std::ssize(directions_);
    if (line < 0) return std::exp(kI * wavenumber_ * compute_dot(directions_[port], point));
    const Complex h0 =
        hankel_.evaluate_h0(std::max(min_distance_, compute_distance(positions_[line], point)));
    return {-0.25 * h0.imag(), 0.25 * h0.real()};
  }

  const Setup& setup_;
  Complex wavenumber_;
  std::vector<Point> directions_, positions_;
  double min_distance_;
  HankelTable hankel_;
};

class TeAntennaModel : public TmAntennaModel {
 public:
  using TmAntennaModel::TmAntennaModel;

  Eigen::VectorXcd evaluate_field(Index port, std::span<const Point> points) const override {
    const Index count = std::ssize(points), line = port - std::ssize(directions_);
    Eigen::VectorXcd field(2 * count);
    for (Index i = 0; i < count; ++i) {
      // grad H / k = slope direction.
      const Point direction = line < 0 ? directions_[port] : points[i] - positions_[line];
      const double distance = std::max(min_distance_, compute_distance(direction));
      const Complex slope = line < 0 ? kI * evaluate_axial_field(port, points[i])
                                     : -0.25 / distance * kI * hankel_.evaluate_h1(distance);
      field[i] = slope * direction.y;
      field[count + i] = -slope * direction.x;
    }
    return field;
  }
};

class DipoleAntennaModel : public AntennaModel {
 public:
  DipoleAntennaModel(const Setup& setup, Index frequency, const Grid* grid)
      : setup_(setup),
        wavenumber_(setup.wavenumber(frequency)),
        min_distance_(grid ? grid->pixel : 0) {}

  Eigen::VectorXcd evaluate_field(Index port, std::span<const Point> points) const override {
    Eigen::MatrixX3cd field(points.size(), 3);
    for (Index i = 0; i < field.rows(); ++i) field.row(i) = evaluate_vector(port, points[i]);
    return field.reshaped();
  }

  Complex evaluate_reading(Index receiver, Index transmitter) const override {
    const Point point = setup_.receivers[receiver];
    const auto* positions = setup_.find_transmitter_positions();
    if (positions && are_coincident(wavenumber_, (*positions)[transmitter], point)) return 0;
    return evaluate_vector(transmitter, point)
        .cwiseProduct(to_vector(setup_.receiver_axes[receiver]))
        .sum();
  }

 private:
  Eigen::Vector3cd evaluate_vector(Index port, Point point) const {
    if (const Index receiver = port - setup_.transmitter_count(); receiver >= 0)
      return evaluate_dipole(setup_.receiver_axes[receiver], point - setup_.receivers[receiver]);
    if (const auto* dipoles = std::get_if<Dipoles>(&setup_.transmitters))
      return evaluate_dipole(dipoles->axes[port], point - dipoles->positions[port]);
    const auto& waves = std::get<VectorPlaneWaves>(setup_.transmitters);
    return std::exp(kI * wavenumber_ * compute_dot(waves.directions[port], point)) *
           to_vector(waves.polarizations[port]);
  }

  // With u = i / (k r) and n the unit offset: g ((1 + u + u^2) p - (1 + 3 u + 3 u^2) (n . p) n).
  Eigen::Vector3cd evaluate_dipole(Point axis, Point offset) const {
    const double r = std::max(min_distance_, compute_distance(offset));
    const Complex g = std::exp(kI * wavenumber_ * r) / (4 * kPi * r);
    const Complex u = kI * std::conj(wavenumber_) / (std::norm(wavenumber_) * r), near = u + u * u;
    return g * (1.0 + near) * to_vector(axis) -
           g * (1.0 + 3.0 * near) * (compute_dot(offset, axis) / (r * r)) * to_vector(offset);
  }

  const Setup& setup_;
  Complex wavenumber_;
  double min_distance_;
};

}  // namespace

std::unique_ptr<AntennaModel> make_antenna_model(const Setup& setup, Index frequency,
                                                 const Grid* grid) {
  if (setup.get_rank() == 3) return std::make_unique<DipoleAntennaModel>(setup, frequency, grid);
  if (setup.polarization == Polarization::te)
    return std::make_unique<TeAntennaModel>(setup, frequency, grid);
  return std::make_unique<TmAntennaModel>(setup, frequency, grid);
}

std::vector<Point> list_antenna_positions(const Setup& setup) {
  const auto* transmitters = setup.find_transmitter_positions();
  std::vector<Point> positions = transmitters ? *transmitters : std::vector<Point>();
  positions.insert(positions.end(), setup.receivers.begin(), setup.receivers.end());
  return positions;
}

double compute_clearance(const Grid& grid, const Setup& setup) {
  double clearance = INFINITY;
  for (const Point antenna : list_antenna_positions(setup))
    clearance = std::min(clearance, compute_distance(grid, antenna));
  return clearance;
}

}  // namespace sparsetomo
