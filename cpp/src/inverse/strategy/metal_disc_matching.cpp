// Near a centre, each antenna's field is taken as a plane wave of value u and direction a. A disc
// with the scattering coefficients T_n then gives the reading
//   -4i u_r u_t sum_n T_n (-a_r conj(a_t))^n.
#include "inverse/strategy/metal_disc_matching.hpp"

#include <algorithm>

#include "kernels/dense.hpp"
#include "physics/constants.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

constexpr double kCentersPerWavelength = 6;
constexpr Index kMinCentersPerSide = 9, kMaxCentersPerSide = 80;
// Of the radius times the wavenumber.
constexpr double kMinDiscSize = 0.1, kMaxDiscSize = 12, kMaxDiscSizeStep = 0.4;
constexpr double kMaxRadiusRatio = 1.5;
constexpr Index kDiscVertexCount = 32;

/// Dielectrics from air to water, and two lossy ones.
std::vector<Complex32> list_disc_values(const Problem& problem) {
  const auto [lower, upper] = get_dielectric_range(problem);
  std::vector<Complex32> values{{0, 0.5f}, {upper.real() / 4, upper.imag() / 8}};
  for (const float fraction : {1.f, 0.75f, 0.5f, 0.25f}) {
    if (std::abs(fraction * lower) > 0.1f) values.push_back(fraction * lower);
  }
  for (float value = 0.1f; value < upper.real(); value *= value < 1 ? 1.8f : 1.5f)
    values.emplace_back(value);
  return values;
}

double compute_distance_to_edge(const Grid& grid, Point point) {
  const Point offset = point - grid.center;
  return std::min({0.5 * grid.nx * grid.pixel - std::abs(offset.x),
                   0.5 * grid.ny * grid.pixel - std::abs(offset.y),
                   grid.radius.value_or(INFINITY) - compute_distance(offset)});
}

}  // namespace

DiscMatcher::DiscMatcher(const Problem& problem, const OutlineData& data)
    : data_(data),
      wavenumber_(data.frequency->get_setup().wavenumber(data.frequency->index)),
      values_(list_disc_values(problem)) {
  const Grid& grid = problem.grid;
  const Grid lattice =
      resize_grid(grid, std::clamp(choose_pixel_count(get_extent(grid), data.frequency->wavelength,
                                                      kCentersPerWavelength),
                                   kMinCentersPerSide, kMaxCentersPerSide));
  std::multimap<double, Point, std::greater<>> sorted{
      {compute_distance_to_edge(grid, grid.center), grid.center}};
  for (Index pixel = 0; pixel < lattice.size(); ++pixel) {
    const Point point = get_position(lattice, pixel);
    if (const double clearance = compute_distance_to_edge(grid, point); clearance > 0)
      sorted.emplace(clearance, point);
  }
  centers_.resize(sorted.size());
  clearances_.resize(sorted.size());
  for (Index i = 0; const auto& [clearance, point] : sorted) {
    centers_[i] = to_complex(point);
    clearances_[i++] = clearance;
  }
  sample_antenna_fields(grid);

  // A limited aperture couples the orders. Its moments are taken at the grid's centre.
  const double k = std::abs(wavenumber_), max_radius = std::min(clearances_[0], kMaxDiscSize / k);
  const Index receiver_count = data.weights.rows(), transmitter_count = data.weights.cols();
  Eigen::VectorXcf moments = Eigen::VectorXcf::Zero(2 * count_orders(max_radius));
  for (Index t = 0; t < transmitter_count; ++t) {
    const Eigen::ArrayXcf rotation =
        -std::conj(directions_(0, t)) * directions_.row(0).tail(receiver_count).transpose();
    Eigen::ArrayXcf terms = (fields_(0, t) * fields_.row(0).tail(receiver_count).transpose())
                                .cwiseProduct(data.weights.col(t))
                                .cwiseAbs2();
    for (Complex32& moment : moments) {
      moment += terms.sum();
      terms *= rotation;
    }
  }
  moments /= moments[0].real();
  for (double radius = std::min(kMinDiscSize / k, 0.1 * max_radius); radius < max_radius;
       radius = std::min(kMaxRadiusRatio * radius, radius + kMaxDiscSizeStep / k))
    families_.push_back(make_family(radius, moments));
}

Index DiscMatcher::count_orders(double radius) const {
  return 2 + std::lround(1.1 * std::abs(wavenumber_) * radius);
}

void DiscMatcher::sample_antenna_fields(const Grid& grid) {
  // The axial field of an antenna is the same in both polarizations.
  Setup setup = data_.frequency->get_setup();
  const Index frequency = data_.frequency->index;
  std::vector<Point> points;
  for (const Complex center : centers_) points.push_back(to_point(center));
  std::vector<Index> ports = data_.model.transmitters;
  ports.insert(ports.end(), data_.model.receivers.begin(), data_.model.receivers.end());
  const std::vector<Point> positions = list_antenna_positions(setup);
  fields_.setZero(points.size(), ports.size());
  directions_.resizeLike(fields_);
  if (find_wall_radius(setup)) {
    const CircularWall wall(setup, frequency, 0, 0.01);
    const Eigen::MatrixXcf excitation =
        (wall.evaluate_axial_modes(positions) * wall.get_coupling().asDiagonal()).cast<Complex32>();
    fields_ = multiply_matrices(wall.evaluate_axial_modes(points).cast<Complex32>(),
                                excitation(ports, Eigen::all).transpose());
  }
  setup.polarization = Polarization::tm;
  const auto antennas = make_antenna_model(setup, frequency, &grid);
  const auto* waves = std::get_if<PlaneWaves>(&setup.transmitters);
  parallel_for(fields_.cols(), [&](Index i) {
    fields_.col(i) += antennas->evaluate_field(ports[i], points).cast<Complex32>();
    const Index line = ports[i] - (waves ? setup.transmitter_count() : 0);
    if (line < 0) {
      directions_.col(i).setConstant(Complex32(std::polar(1.0, waves->angles[ports[i]])));
    } else {
      const Eigen::ArrayXcf offsets =
          (centers_.array() - to_complex(positions[line])).cast<Complex32>();
      directions_.col(i) = offsets * offsets.abs2().rsqrt();
    }
  });
  power_ = multiply_real_matrices(fields_.rightCols(data_.weights.rows()).cwiseAbs2(),
                                  data_.weights.cwiseAbs2())
               .cwiseProduct(fields_.leftCols(data_.weights.cols()).cwiseAbs2())
               .rowwise()
               .sum();
}

DiscMatcher::DiscFamily DiscMatcher::make_family(double radius,
                                                 const Eigen::VectorXcf& angular_moments) const {
  const Index count = count_orders(radius), disc_count = std::ssize(values_) + 1;
  const bool is_te = data_.frequency->get_setup().polarization == Polarization::te;
  const CylinderFunctions outer(wavenumber_ * radius, count);
  const std::vector<Complex> products = outer.multiply_by_hankel(outer);
  // (order, disc), from J_n / H_n = J_n H_n / H_n^2.
  Eigen::MatrixXcf coefficients(count, disc_count);
  Eigen::VectorXcd metal(count);
  Complex hankel = evaluate_hankel(wavenumber_ * radius).h0;
  for (Index n = 0; n < count; ++n) {
    metal[n] = 4.0 * kI * products[n] / (hankel * hankel);
    hankel *= double(n) / (wavenumber_ * radius) - outer.get_hankel_log_derivative(n);
  }
  const Eigen::VectorXcf contrasts =
      data_.frequency->contrast_map.apply(Image::Map(values_.data(), values_.size()));
  for (Index disc = 0; disc < disc_count; ++disc) {
    const std::vector<Complex> admittances =
        disc > 0 ? compute_disc_admittances(wavenumber_, radius, contrasts[disc - 1], is_te, count)
                 : std::vector<Complex>(count, is_te ? 0 : 1e9 / radius);
    for (Index n = 0; n < count; ++n) {
      coefficients(n, disc) =
          Complex32(metal[n] * (admittances[n] - wavenumber_ * outer.get_bessel_log_derivative(n)) /
                    (admittances[n] - wavenumber_ * outer.get_hankel_log_derivative(n)));
    }
  }
  // The orders n and -n share a coefficient.
  const Eigen::MatrixXcf gram = Eigen::MatrixXcf::NullaryExpr(count, count, [&](Index n, Index m) {
    return Complex32((n > 0 ? 2 : 1) * (m > 0 ? 1.f : 0.5f) *
                     (angular_moments[std::abs(n - m)] + angular_moments[n + m]).real());
  });
  return {
      radius,
      Eigen::MatrixXf::Map(reinterpret_cast<float*>(coefficients.data()), 2 * count, disc_count),
      multiply_matrices(gram, coefficients)
          .cwiseProduct(coefficients.conjugate())
          .real()
          .colwise()
          .sum()};
}

Eigen::MatrixXcf DiscMatcher::project_residual(const Eigen::MatrixXcf& weighted, Index first,
                                               Index count) const {
  const Index receiver_count = weighted.rows(), transmitter_count = weighted.cols();
  // The centres are sorted by clearance, which limits the radius and so the orders.
  const double max_radius = std::min(families_.back().radius, clearances_[first]);
  Eigen::MatrixXcf projections = Eigen::MatrixXcf::Zero(count_orders(max_radius), count);
  std::array<Eigen::MatrixXcf, 2> waves{fields_.middleRows(first, count),
                                        fields_.middleRows(first, count)};
  const Eigen::ArrayXXcf directions = directions_.middleRows(first, count);
  for (Index n = 0; n < projections.rows(); ++n) {
    for (int side = 0; side < (n > 0 ? 2 : 1); ++side) {
      projections.row(n) +=
          (n % 2 ? -1.f : 1.f) * multiply_matrices(waves[side].rightCols(receiver_count), weighted)
                                     .cwiseProduct(waves[1 - side].leftCols(transmitter_count))
                                     .rowwise()
                                     .sum()
                                     .adjoint();
    }
    waves[0].array() *= directions;
    waves[1].array() *= directions.conjugate();
  }
  return projections;
}

std::array<DiscMatch, 2> DiscMatcher::match_discs(const Eigen::MatrixXcf& residual,
                                                  const OutlineScene& scene) const {
  constexpr Index kCentersPerTask = 64;
  if (families_.empty()) return {};
  const Eigen::MatrixXcf weighted = residual.cwiseProduct(data_.weights).conjugate();
  const double energy = residual.squaredNorm();
  std::vector<std::array<DiscMatch, 2>> matches((centers_.size() - 1) / kCentersPerTask + 1);
  parallel_ranges(centers_.size(), kCentersPerTask, [&](Index begin, Index end) {
    Eigen::MatrixXcf projections = project_residual(weighted, begin, end - begin);
    const auto real_projections = Eigen::MatrixXf::Map(reinterpret_cast<float*>(projections.data()),
                                                       2 * projections.rows(), projections.cols());
    Eigen::VectorXd gaps = clearances_.segment(begin, end - begin);
    for (const OutlineBody& body : scene) {
      for (Index i = 0; i < gaps.size(); ++i) {
        const Complex center = centers_[begin + i];
        const double distance = std::sqrt((body.outline.array() - center).abs2().minCoeff());
        gaps[i] = contains_point(body.outline, center) ? 0 : std::min(gaps[i], 1.2 * distance);
      }
    }
    for (const auto& [radius, coefficients, norms] : families_) {
      if (radius > gaps.maxCoeff()) break;
      const Eigen::MatrixXf overlaps =
          multiply_transposed(coefficients, real_projections.topRows(coefficients.rows()));
      for (Index i = 0; i < overlaps.cols(); ++i) {
        for (Index disc = 0; disc < overlaps.rows() && gaps[i] >= radius; ++disc) {
          const double reduction = 2 * overlaps(disc, i) - power_[begin + i] * norms[disc];
          DiscMatch& match = matches[begin / kCentersPerTask][disc > 0];
          if (!(reduction > match.gain * energy)) continue;
          match = {{make_circle(centers_[begin + i], radius, kDiscVertexCount)},
                   reduction / energy};
          if (disc > 0) match.body.value = values_[disc - 1];
        }
      }
    }
  });
  const auto find_best = [&](int kind) {
    return std::ranges::max(matches, {}, [=](const auto& pair) { return pair[kind].gain; })[kind];
  };
  return {find_best(0), find_best(1)};
}

}  // namespace sparsetomo
