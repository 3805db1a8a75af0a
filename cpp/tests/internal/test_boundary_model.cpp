// The boundary method against exact cylinder series, finite differences and reciprocity.
#include <doctest/doctest.h>

#include "physics/constants.hpp"
#include "physics/metal/boundary_model.hpp"
#include "physics/operator_cache.hpp"

using namespace sparsetomo;

namespace {

const Grid kBoundaryGrid = Grid::square(24, 1.2);

Setup make_boundary_setup(Polarization polarization) {
  return {{4e8}, LineSources{ring(5, 1.3)}, ring(7, 1.4, 0.2), {}, polarization};
}

Eigen::MatrixXcf compute_metal_series(const Setup& setup, double radius) {
  const double k = setup.wavenumber(0).real();
  const auto hankel = [](int n, double x) {
    return Complex(std::cyl_bessel_j(n, x), std::cyl_neumann(n, x));
  };
  return Eigen::MatrixXcf::NullaryExpr(7, 5, [&](Index r, Index t) {
    const Complex a = to_complex(setup.receivers[r]),
                  b = to_complex((*setup.find_transmitter_positions())[t]);
    Complex sum = 0;
    for (int n = 0; n < 20; ++n) {
      Complex h = hankel(n, k * radius);
      if (setup.polarization == Polarization::te)
        h = n / (k * radius) * h - hankel(n + 1, k * radius);
      sum -= (n > 0 ? 2 : 1) * h.real() / h * hankel(n, k * std::abs(a)) *
             hankel(n, k * std::abs(b)) * std::cos(n * std::arg(a / b));
    }
    return Complex32(0.25 * kI * sum);
  });
}

Contour make_bent_outline() {
  const Eigen::ArrayXcd circle = make_circle(0, 1, 400);
  return resample_contour(0.25 * circle + 0.04 * circle.square() + 0.04 * circle.conjugate(), 200);
}

}  // namespace

TEST_CASE("a metal cylinder matches the exact series") {
  for (const Polarization polarization : {Polarization::tm, Polarization::te}) {
    const Setup setup = make_boundary_setup(polarization);
    const BoundaryModel model(setup, 0, kBoundaryGrid, 1e-5);
    const Body body{make_circle(0, 0.33, 200), 48};
    const Eigen::MatrixXcf expected = compute_metal_series(setup, 0.33);
    CHECK((BoundarySolution(model, {&body, 1}).get_scattered_field() - expected).norm() <
          2e-3 * expected.norm());
  }
}

TEST_CASE("the shape and contrast derivatives match finite differences") {
  for (const Polarization polarization : {Polarization::tm, Polarization::te}) {
    Setup setup = make_boundary_setup(polarization);
    setup.enclosure = DielectricWall{1.6, 0.1, 3};
    const BoundaryModel model(setup, 0, kBoundaryGrid, 1e-5);
    const std::vector<Body> bodies{{make_bent_outline(), 48},
                                   {make_circle({-0.4, 0.3}, 0.15, 200), 32, Complex(1.5, 0.3)}};
    const BoundarySolution solution(model, bodies);
    const auto check_derivative = [&](const Eigen::VectorXcf& derivative, const auto& perturb) {
      constexpr float kStep = 2e-3f;
      std::vector<Body> ahead = bodies, behind = bodies;
      perturb(ahead, kStep);
      perturb(behind, -kStep);
      const Eigen::MatrixXcf change = BoundarySolution(model, ahead).get_scattered_field() -
                                      BoundarySolution(model, behind).get_scattered_field();
      CHECK((change.reshaped() / (2 * kStep) - derivative).norm() < 0.02 * derivative.norm());
    };
    // The dielectric's surface impedance is exact while it stays a disc, which is up to order 1.
    for (const auto& [body, order] : {std::pair(0, 3), std::pair(1, 1)}) {
      const Eigen::MatrixXcf jacobian = solution.compute_shape_jacobian(body, order);
      const Eigen::MatrixXd basis = evaluate_fourier_basis(200, order).cast<double>();
      for (Index i = 0; i < basis.cols(); ++i) {
        check_derivative(jacobian.col(i), [&, b = body](std::vector<Body>& moved, double step) {
          moved[b].outline += step * compute_normals(moved[b].outline).cwiseProduct(basis.col(i));
        });
      }
    }
    check_derivative(solution.compute_contrast_jacobian(1),
                     [](std::vector<Body>& moved, double step) { *moved[1].contrast += step; });
  }
}

TEST_CASE("the Jacobian beside a conductor matches finite differences and its adjoint") {
  for (const Polarization polarization : {Polarization::tm, Polarization::te}) {
    const auto operators = OperatorCache(make_boundary_setup(polarization), 1e-5)
                               .with_conductors({{make_bent_outline()}, kBoundaryGrid.pixel});
    const ScatteringModel& model = operators->get_model(0, kBoundaryGrid);
    const Eigen::VectorXcf contrast = Eigen::VectorXcf::Constant(model.get_row_count(), 0.1f),
                           change = 0.01f * Eigen::VectorXcf::Random(contrast.size());
    Linearization linearization(model);
    const Eigen::MatrixXcf ahead = linearization.update(contrast + change, {1e-5f}),
                           behind = linearization.update(contrast - change, {1e-5f});
    linearization.update(contrast, {1e-5f});
    const Eigen::MatrixXcf response = linearization.apply_jacobian(change);
    CHECK((ahead - behind - 2 * response).norm() < 0.01 * response.norm());
    CHECK(compute_real_dot(change,
                           linearization.apply_jacobian_adjoint(response).head(change.size())) ==
          doctest::Approx(response.squaredNorm()).epsilon(1e-3).scale(0));
  }
}

TEST_CASE("traced contours have the area of the mask and rasterize back to it") {
  PixelMask mask = PixelMask::Zero(kBoundaryGrid.size());
  for (Index pixel = 0; pixel < mask.size(); ++pixel) {
    const Index x = pixel % 24, y = pixel / 24;
    const bool is_channel = x >= 4 && x < 16 && y < 12 && !(x >= 7 && x < 13 && y >= 3);
    mask[pixel] = is_channel || (x == 20 && y == 20);
  }
  const std::vector<Contour> contours = trace_contours(mask, kBoundaryGrid);
  REQUIRE(contours.size() == 2);
  CHECK(compute_area(contours[0]) / std::pow(kBoundaryGrid.pixel, 2) ==
        doctest::Approx(mask.count() - 1).epsilon(0.01));
  // Smoothing may move one pixel at each of the eight corners.
  CHECK((rasterize_contours(contours, kBoundaryGrid) != mask).count() <= 8);
}
