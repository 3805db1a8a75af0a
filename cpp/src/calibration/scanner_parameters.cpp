#include "calibration/scanner_parameters.hpp"

#include <algorithm>

#include "physics/constants.hpp"

namespace sparsetomo {
namespace {

constexpr double kPositionToleranceInWavelengths = 1.0 / 40;
// The fit is dense in the coordinates. Larger arrays are scanned by a positioner, and independent
// errors of their positions average out.
constexpr Index kMaxCoordinateCount = 256;
constexpr double kMaxAirPermittivity = 1.01;
// The conductivity tolerance of a nominally lossless medium refers to this loss tangent.
constexpr double kMinLossTangent = 0.03;

}  // namespace

ScannerParameters::ScannerParameters(const Setup& nominal, const Tolerances& tolerances,
                                     Index central_frequency)
    : nominal_(nominal),
      tolerances_(tolerances),
      sites_(find_antenna_sites(nominal)),
      central_frequency_(central_frequency) {
  const double wavelength = compute_wavelength(nominal, central_frequency);
  tolerances_.position = tolerances.position.value_or(kPositionToleranceInWavelengths * wavelength);
  if (*tolerances_.position > 0 && nominal.get_rank() * sites_.count <= kMaxCoordinateCount)
    axis_count_ = nominal.get_rank();
  if (std::abs(nominal.background_permittivity(central_frequency)) < kMaxAirPermittivity)
    tolerances_.permittivity = tolerances_.conductivity = 0;
}

std::optional<ParameterGroup> ScannerParameters::find_group(Index index) const {
  const auto select_if = [](bool is_free, ParameterGroup group) {
    return is_free ? std::optional(group) : std::nullopt;
  };
  const bool is_sweep = nominal_.frequency_count() > 1;
  switch (index) {
    case kPermittivity:
      return select_if(tolerances_.permittivity > 0, ParameterGroup::permittivity);
    case kConductivity:
      return select_if(tolerances_.conductivity > 0, ParameterGroup::conductivity);
    case kPermittivitySlope:
      return select_if(is_sweep && tolerances_.permittivity > 0, ParameterGroup::dispersion);
    case kConductivitySlope:
    case kConductivityCurvature:
      return select_if(is_sweep && tolerances_.conductivity > 0, ParameterGroup::dispersion);
    case kWallRadius:
      return select_if(nominal_.enclosure.index() > 0 && *tolerances_.position > 0,
                       ParameterGroup::wall);
    default:
      return ParameterGroup::positions;
  }
}

Medium ScannerParameters::make_medium(const Eigen::VectorXd& values) const {
  Medium medium = nominal_.background;
  const bool is_dispersive = !values.segment(kPermittivitySlope, 3).isZero(0);
  if (is_dispersive) {
    medium.permittivity.resize(nominal_.frequency_count(), double(medium.permittivity[0]));
    medium.conductivity.resize(nominal_.frequency_count(), double(medium.conductivity[0]));
  }
  const double center = nominal_.frequencies[central_frequency_];
  const auto get_offset = [&](Index f) { return nominal_.frequencies[f] / center - 1; };
  for (Index f = 0; f < std::ssize(medium.permittivity); ++f) {
    const double error = values[kPermittivity] + values[kPermittivitySlope] * get_offset(f);
    double& permittivity = medium.permittivity[f];
    permittivity = std::max(permittivity * std::exp(tolerances_.permittivity * error),
                            std::min(permittivity, 1.0));
  }
  // A Debye liquid's conductivity grows with up to the square of the frequency.
  const Complex central = nominal_.background_permittivity(central_frequency_);
  const double scale = std::max(central.imag(), kMinLossTangent * central.real()) /
                       compute_loss_per_conductivity(center);
  for (Index f = 0; f < std::ssize(medium.conductivity); ++f) {
    const double offset = get_offset(f);
    const double error = values[kConductivity] + offset * (2 * values[kConductivitySlope] +
                                                           offset * values[kConductivityCurvature]);
    medium.conductivity[f] =
        std::max(medium.conductivity[f] + tolerances_.conductivity * scale * error, 0.0);
  }
  return medium;
}

Setup ScannerParameters::make_setup(const Eigen::VectorXd& values,
                                    const Eigen::VectorXd& transmitter_values) const {
  Setup setup = nominal_;
  setup.background = make_medium(values);
  const double length = *tolerances_.position;
  std::visit(
      [&](auto& wall) {
        if constexpr (requires { wall.radius; }) wall.radius += length * values[kWallRadius];
      },
      setup.enclosure);
  const auto displace = [&](std::vector<Point>& positions, const std::vector<Index>& sites,
                            const Eigen::VectorXd& offsets) {
    constexpr double Point::* kAxes[] = {&Point::x, &Point::y, &Point::z};
    for (Index i = 0; i < std::ssize(positions); ++i) {
      for (Index axis = 0; axis < axis_count_; ++axis)
        positions[i].*kAxes[axis] += length * offsets[get_position_index(sites[i], axis)];
    }
  };
  displace(setup.receivers, sites_.of_receiver, values);
  if (auto* positions = find_mutable_transmitter_positions(setup))
    displace(*positions, sites_.of_transmitter, transmitter_values);
  return setup;
}

std::vector<Point>* find_mutable_transmitter_positions(Setup& setup) {
  return const_cast<std::vector<Point>*>(setup.find_transmitter_positions());
}

}  // namespace sparsetomo
