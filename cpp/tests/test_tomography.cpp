// Every registered method, on sizes that no SIMD width divides, and the C++ input checks.
#include <algorithm>
#include <cmath>
#include <future>
#include <sparsetomo/calibrate.hpp>
#include <sparsetomo/forward.hpp>
#include <sparsetomo/linearize.hpp>
#include <sparsetomo/reconstruct.hpp>

#include "assertions.hpp"

using namespace sparsetomo;

namespace {

Maps make_rectangle(const Grid& grid, double background, double value) {
  Maps maps{Matrix<double>(grid.ny, grid.nx, background)};
  for (Index iy = grid.ny / 3; iy < 2 * grid.ny / 3; ++iy) {
    for (Index ix = grid.nx / 4; ix < grid.nx / 2; ++ix) maps.permittivity(iy, ix) = value;
  }
  return maps;
}

Measurement simulate_in_air() {
  const Grid grid{17, 19, 0.06, {0.05, -0.02}};
  const Setup setup{{400e6}, LineSources{ring(7, 2.0)}, ring(13, 2.1)};
  return simulate(make_rectangle(grid, 1, 1.3), grid, setup, {.noise = 0.03});
}

/// A lossy liquid, a disc grid, plane waves, two frequencies and missing pairs.
Measurement simulate_in_liquid() {
  const Grid grid = Grid::disc(21, 0.05);
  const Setup setup{{0.8e9, 1e9}, PlaneWaves{{0, 1.3, 2.5, 3.8, 5}}, ring(11, 0.07), {{20}, {0.2}}};
  Measurement data = simulate(make_rectangle(grid, 20, 17), grid, setup, {.noise = 0.03});
  Matrix<double> weights(11, 5, 1.0);
  for (Index i = 0; i < 5; ++i) weights(2 * i, i) = 0;
  data.weights = {weights, weights};
  return data;
}

}  // namespace

TEST_CASE("Every method fits the data better than the empty image does") {
  for (const Measurement& data : {simulate_in_air(), simulate_in_liquid()}) {
    for (const MethodInfo& method : methods()) {
      CAPTURE(method.name);
      const Result result = reconstruct(data, {}, {{"method", method.name}});
      CHECK(result.misfit < 0.9);
    }
  }
}

TEST_CASE("The default method recovers a block in a volume") {
  const Grid grid{9, 10, 0.005, {}, {}, 7};
  Dipoles dipoles;
  for (const Point point : ring(18, 0.08)) {
    const Index index = std::ssize(dipoles.positions);
    dipoles.positions.push_back({point.x, point.y, 0.06 * (index % 3 - 1)});
    dipoles.axes.push_back(index % 2 ? Point{0, 0, 1} : Point{-point.y / 0.08, point.x / 0.08, 0});
  }
  Setup setup{{6e9}, dipoles, dipoles.positions};
  setup.receiver_axes = dipoles.axes;
  Maps object{Matrix<double>(grid.nz * grid.ny, grid.nx, 1.0)};
  for (Index voxel = 0; voxel < 64; ++voxel)
    object.permittivity((2 + voxel / 16) * grid.ny + 2 + voxel / 4 % 4, 4 + voxel % 4) = 1.5;
  const Result result = reconstruct(simulate(object, grid, setup, {.noise = 0.02}));
  CHECK(result.converged);
  CHECK(result.maps.permittivity(3 * grid.ny + 3, 5) == doctest::Approx(1.5).epsilon(0.1));
  CHECK(result.maps.permittivity(3 * grid.ny + 3, 1) == doctest::Approx(1).epsilon(0.02));
}

TEST_CASE("Solver is thread-safe, accepts an initial guess and can be cancelled") {
  const Measurement data = simulate_in_air();
  const Solver solver(data.setup, *data.grid);
  const auto solve = [&] { return solver.solve(data, {}, {.threads = 2}); };
  auto other_thread = std::async(std::launch::async, solve);
  const Result result = solve();
  CHECK(result.maps.permittivity.values == other_thread.get().maps.permittivity.values);
  CHECK(solver.solve(data, result.maps).converged);
  CHECK(std::abs(assess(data, *data.grid, result.maps).misfit - result.misfit) < 1e-3);
  expect_throws<Cancelled>("cancelled",
                           [&] { solver.solve(data, {}, {.cancelled = [] { return true; }}); });
  CHECK(reconstruct(data, choose_grid(data)).converged);
}

TEST_CASE("Bounds, regions and a denoiser are options") {
  const Measurement data = simulate_in_air();
  const Grid& grid = *data.grid;
  const auto find_peak = [&](const Options& options) {
    return std::ranges::max(reconstruct(data, {}, options).maps.permittivity.values);
  };
  CHECK(find_peak({{"max_permittivity", 1.2}}) <= 1.2);

  Regions regions{grid, {grid.ny, grid.nx}};
  std::ranges::copy(make_rectangle(grid, 0, 1).permittivity.values, regions.labels.values.begin());
  CHECK(std::abs(find_peak({{"regions", regions}, {"hard_regions", true}}) - 1.3) < 0.01);
  regions.grid.center.x += 0.5;
  expect_throws<std::invalid_argument>("does not cover",
                                       [&] { find_peak({{"regions", regions}}); });

  const Denoiser empty{[](const Matrix<double>&, double) { return Matrix<double>(); }};
  expect_throws<std::invalid_argument>("expected 17 x 19",
                                       [&] { find_peak({{"denoiser", empty}}); });
}

TEST_CASE("Green matrices, total fields and calibration") {
  const Measurement data = simulate_in_air();
  const Grid& grid = *data.grid;
  for (const Kernel kernel : {Kernel::spectral, Kernel::pulse}) {
    const auto domain = green_matrices(grid, data.setup, kernel).domain;
    CHECK(std::abs(domain(3, 100) - domain(100, 3)) < 1e-6);
  }
  CHECK(fit_total_field(data, grid, make_rectangle(grid, 1, 1.3)).rows == grid.size());

  FieldData incident = incident_field(data.setup);
  FieldData total = incident;
  const Complex gain(0.3, -2);
  for (std::size_t i = 0; i < total[0].values.size(); ++i) {
    total[0].values[i] = gain * (incident[0].values[i] + data.scattered[0].values[i]);
    incident[0].values[i] *= gain;
  }
  const Measurement calibrated = calibrate(data.setup, total, incident, TimeConvention::minus_iwt);
  CHECK(std::abs(calibrated.scattered[0](6, 0) - data.scattered[0](6, 0)) < 1e-9);
}

TEST_CASE("A linearized model outlives its forward model, and has a consistent adjoint") {
  const Measurement data = simulate_in_air();
  const Grid& grid = *data.grid;
  const LinearizedModel model =
      ForwardModel(grid, data.setup).linearize(make_rectangle(grid, 1, 1.3));
  Matrix<Complex> change(grid.ny, grid.nx);
  change(5, 7) = 1;
  const FieldData column = model.apply_jacobian(change);
  double squared_norm = 0;
  for (const Complex value : column[0].values) squared_norm += std::norm(value);
  CHECK(std::abs(model.apply_jacobian_adjoint(column)(5, 7) / squared_norm - 1.0) < 1e-4);
  expect_throws("change has", [&] { model.apply_jacobian({}); });
  expect_throws("fields must have shape", [&] { model.apply_jacobian_adjoint({}); });
}

TEST_CASE("Invalid input throws std::invalid_argument") {
  const Measurement valid = simulate_in_air();
  const auto expect_rejected = [&](const std::string& substring, auto corrupt) {
    Measurement data = valid;
    corrupt(data);
    expect_throws(substring, [&] { reconstruct(data); });
  };
  expect_rejected("GHz", [](Measurement& data) { data.setup.frequencies = {0.4}; });
  expect_rejected("frequencies is empty", [](Measurement& data) { data.setup.frequencies = {}; });
  expect_rejected("background", [](Measurement& data) { data.setup.background.permittivity = {}; });
  expect_rejected("millimetres", [](Measurement& data) { data.setup.receivers = ring(13, 2100); });
  expect_rejected("inside", [](Measurement& data) { data.setup.receivers[2] = {0, 0}; });
  expect_rejected("NaN", [](Measurement& data) { data.scattered[0](1, 1) = NAN; });
  expect_rejected("scattered", [](Measurement& data) { data.scattered.clear(); });
  expect_rejected("scattered", [](Measurement& data) { data.scattered[0].values.pop_back(); });
  expect_rejected("no reading", [](Measurement& data) { data.weights = {Matrix<double>(13, 7)}; });
  expect_rejected("grid shape", [](Measurement& data) { data.grid->nx = Index{1} << 40; });
  expect_rejected("reference", [](Measurement& data) { data.reference = Maps{}; });
  expect_throws("unknown method", [&] { reconstruct(valid, {}, {{"method", "guess"}}); });
  expect_throws("colour", [&] { reconstruct(valid, {}, {{"colour", 1}}); });
}
