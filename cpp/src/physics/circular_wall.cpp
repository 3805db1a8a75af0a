#include "physics/circular_wall.hpp"

#include <algorithm>

#include "physics/antenna_model.hpp"
#include "physics/constants.hpp"
#include "physics/green_kernel.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// Beyond the order k r, the terms fall as (r / a)^(2 n).
Index choose_max_order(const Setup& setup, Complex k, double source_radius, double tolerance) {
  constexpr double kMaxEvanescentOrder = 500;
  for (const Point antenna : list_antenna_positions(setup))
    source_radius = std::max(source_radius, compute_distance(antenna));
  const double ratio = std::min(source_radius / *find_wall_radius(setup), 0.999);
  const double digits = -std::log(tolerance), size = std::abs(k) * source_radius;
  const double evanescent = std::min(digits / (-2 * std::log(ratio)), kMaxEvanescentOrder);
  return std::ceil(
      std::max(size + std::cbrt(digits * digits * size / 2), std::hypot(size, evanescent)));
}

/// For each order, the logarithmic derivative by k r that a dielectric wall imposes on the axial
/// field at its inner surface. `scale` converts it across a boundary: k in TM and 1 / k in TE.
std::vector<Complex> compute_wall_admittances(const DielectricWall& wall, double frequency,
                                              Complex k, bool is_te, Index max_order) {
  const Complex k_air = 2 * kPi * frequency / kSpeedOfLight;
  const Complex k_wall = k_air * std::sqrt(wall.permittivity);
  const auto get_scale = [&](Complex from, Complex to) { return is_te ? to / from : from / to; };
  const double outer_radius = wall.radius + wall.thickness;
  const CylinderFunctions inner(k_wall * wall.radius, max_order),
      outer(k_wall * outer_radius, max_order), air(k_air * outer_radius, max_order);
  const auto cross = inner.multiply_by_hankel(outer), at_inner = inner.multiply_by_hankel(inner),
             at_outer = outer.multiply_by_hankel(outer);
  std::vector<Complex> admittances(max_order + 1);
  for (Index n = 0; n <= max_order; ++n) {
    const Complex load = get_scale(k_air, k_wall) * air.get_hankel_log_derivative(n);
    // The ratio of the J part of the field in the wall to its H part, moved to the inner surface.
    const Complex ratio = (outer.get_hankel_log_derivative(n) - load) /
                          (load - outer.get_bessel_log_derivative(n)) * cross[n] * cross[n] /
                          (at_inner[n] * at_outer[n]);
    admittances[n] =
        get_scale(k_wall, k) *
        (ratio * inner.get_bessel_log_derivative(n) + inner.get_hankel_log_derivative(n)) /
        (ratio + 1.0);
  }
  return admittances;
}

}  // namespace

std::optional<double> find_wall_radius(const Setup& setup) {
  if (const auto* wall = std::get_if<MetalWall>(&setup.enclosure)) return wall->radius;
  if (const auto* wall = std::get_if<DielectricWall>(&setup.enclosure)) return wall->radius;
  return {};
}

// With j and h the logarithmic derivatives of J_n and H_n at k a, and Y that of the field,
//   R_n = -(H_n / J_n) (h - Y) / (j - Y).
// On metal, Y is infinite in TM and 0 in TE.
CircularWall::CircularWall(const Setup& setup, Index frequency, double source_radius,
                           double tolerance)
    : wavenumber_(setup.wavenumber(frequency)),
      is_te_(setup.polarization == Polarization::te),
      max_order_(choose_max_order(setup, wavenumber_, source_radius, tolerance)),
      at_wall_(wavenumber_ * *find_wall_radius(setup), max_order_),
      coupling_(2 * max_order_ + 1) {
  const auto* dielectric = std::get_if<DielectricWall>(&setup.enclosure);
  const std::vector<Complex> admittances =
      dielectric ? compute_wall_admittances(*dielectric, setup.frequencies[frequency], wavenumber_,
                                            is_te_, max_order_)
                 : std::vector<Complex>(max_order_ + 1);
  const std::vector<Complex> products = at_wall_.multiply_by_hankel(at_wall_);
  for (Index n = 0; n <= max_order_; ++n) {
    const Complex mismatch = !dielectric && !is_te_
                                 ? 1
                                 : (at_wall_.get_hankel_log_derivative(n) - admittances[n]) /
                                       (at_wall_.get_bessel_log_derivative(n) - admittances[n]);
    coupling_[n] = (n > 0 ? -0.5 : -0.25) * kI * mismatch / products[n];
    if (n > 0) coupling_[max_order_ + n] = coupling_[n];
  }
}

Eigen::MatrixXcd CircularWall::evaluate_axial_modes(std::span<const Point> points) const {
  Eigen::MatrixXcd modes(points.size(), coupling_.size());
  for (Index i = 0; i < modes.rows(); ++i) {
    const double radius = std::max(compute_distance(points[i]), 1e-7 / std::abs(wavenumber_));
    const auto radial =
        CylinderFunctions(wavenumber_ * radius, max_order_).multiply_by_hankel(at_wall_);
    const Complex rotation = std::polar(1.0, std::atan2(points[i].y, points[i].x));
    modes(i, 0) = radial[0];
    Complex phase = rotation;
    for (Index n = 1; n <= max_order_; ++n, phase *= rotation) {
      modes(i, n) = radial[n] * phase.real();
      modes(i, max_order_ + n) = radial[n] * phase.imag();
    }
  }
  return modes;
}

// The modes are smooth and in double precision, so a central difference gives TE's curl.
Eigen::MatrixXcd CircularWall::evaluate_modes(std::span<const Point> points) const {
  if (!is_te_) return evaluate_axial_modes(points);
  const double step = 1e-4 / std::abs(wavenumber_);
  const auto differentiate = [&](Point offset) -> Eigen::MatrixXcd {
    std::vector<Point> ahead, behind;
    for (const Point point : points) {
      ahead.push_back(point - (Point{} - offset));
      behind.push_back(point - offset);
    }
    return (evaluate_axial_modes(ahead) - evaluate_axial_modes(behind)) *
           (0.5 / (step * wavenumber_));
  };
  Eigen::MatrixXcd modes(2 * points.size(), coupling_.size());
  modes.topRows(points.size()) = differentiate({0, step});
  modes.bottomRows(points.size()) = differentiate({-step, 0});
  return modes;
}

StructureResponse compute_wall_response(const Setup& setup, Index frequency, const Grid& grid,
                                        double tolerance) {
  const std::optional<double> wall_radius = find_wall_radius(setup);
  if (!wall_radius) return {};
  // A field grid is wider than the object, and the series diverges beyond the wall.
  constexpr double kRimPixels = 4;
  const PixelMask region = compute_region_mask(grid);
  std::vector<Index> pixels;
  std::vector<Point> points;
  double radius = 0;
  for (Index pixel = 0; pixel < grid.size(); ++pixel) {
    const Point point = get_position(grid, pixel);
    if (!region[pixel] || compute_distance(point) > *wall_radius) continue;
    pixels.push_back(pixel);
    points.push_back(point);
    radius = std::max(radius, compute_distance(point) - kRimPixels * grid.pixel);
  }
  const CircularWall wall(setup, frequency, radius, tolerance);
  const Eigen::VectorXcd& coupling = wall.get_coupling();
  FieldArray modes(count_field_components(setup) * grid.size(), coupling.size());
  parallel_ranges(std::ssize(points), 128, [&](Index begin, Index end) {
    const Index count = end - begin;
    const Eigen::MatrixXcd values = wall.evaluate_modes(std::span(points).subspan(begin, count));
    for (Index i = 0; i < values.rows(); ++i) {
      const Index row = i / count * grid.size() + pixels[begin + i % count];
      for (Index mode = 0; mode < values.cols(); ++mode)
        modes.set_entry(row, mode, Complex32(values(i, mode)));
    }
  });
  const Eigen::MatrixXcd excitation = wall.evaluate_axial_modes(list_antenna_positions(setup));
  return {std::move(modes), coupling.cast<Complex32>().asDiagonal(),
          (coupling.asDiagonal() * excitation.transpose()).cast<Complex32>()};
}

}  // namespace sparsetomo
