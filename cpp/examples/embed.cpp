// Simulates a cylinder, takes the paper's building blocks one by one, and then images it.
#include <cmath>
#include <iostream>
#include <sparsetomo/forward.hpp>
#include <sparsetomo/reconstruct.hpp>
#include <sparsetomo/sparse.hpp>

namespace st = sparsetomo;

st::Maps cylinder(const st::Grid& grid, st::Point center, double radius, double permittivity) {
  st::Maps maps{st::Matrix<double>(grid.ny, grid.nx, 1.0)};
  for (st::Index iy = 0; iy < grid.ny; ++iy) {
    for (st::Index ix = 0; ix < grid.nx; ++ix) {
      const st::Point at = grid.position(iy, ix);
      if (std::hypot(at.x - center.x, at.y - center.y) < radius) {
        maps.permittivity(iy, ix) = permittivity;
      }
    }
  }
  return maps;
}

/// E^s = G_S diag(E^t) chi for every transmitter, as one matrix that acts on the contrast chi.
st::Matrix<st::Complex> data_matrix(const st::Matrix<st::Complex>& green,
                                    const st::Matrix<st::Complex>& total_field) {
  const st::Index transmitters = total_field.cols;
  st::Matrix<st::Complex> matrix(green.rows * transmitters, green.cols);
  for (st::Index row = 0; row < matrix.rows; ++row) {
    for (st::Index pixel = 0; pixel < matrix.cols; ++pixel) {
      matrix(row, pixel) =
          green(row / transmitters, pixel) * total_field(pixel, row % transmitters);
    }
  }
  return matrix;
}

double percent_error(const std::vector<double>& estimate, const std::vector<double>& truth) {
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    difference += std::pow(estimate[i] - truth[i], 2);
    size += std::pow(truth[i], 2);
  }
  return 100 * std::sqrt(difference / size);
}

int main() {
  const st::Grid grid = st::Grid::square(32, 2.0);
  const st::Setup setup{.frequencies = {400e6},
                        .transmitters = st::LineSources{st::ring(16, 3.0)},
                        .receivers = st::ring(32, 3.0)};
  const st::Maps truth = cylinder(grid, {0.3, -0.2}, 0.35, 1.5);
  const st::Measurement data = st::simulate(truth, grid, setup, {.noise = 0.05});

  // With the total field known, finding the contrast is a linear problem, and a sparse one.
  const st::GreenMatrices green = st::green_matrices(grid, setup);
  const auto total_field = st::fit_total_field(data, grid, truth, 0.1);
  const auto matrix = data_matrix(green.receivers, total_field);
  const auto contrast =
      st::fista<st::Complex>(matrix, data.scattered[0].values, 2e-6, {.tolerance = 1e-2}).dense();
  std::vector<double> linear;
  for (const st::Complex value : contrast.values) linear.push_back(1 + value.real());
  const double linear_error = percent_error(linear, truth.permittivity.values);
  std::cout << "FISTA, given the total field: error " << linear_error << " %\n";

  st::Hooks hooks;
  hooks.threads = 2;
  hooks.progress = [](std::string_view stage, st::Index done, st::Index total) {
    if (done == total) std::cout << "  finished " << stage << '\n';
  };
  const st::Result result = st::reconstruct(data, grid, {}, {}, hooks);
  const double error = percent_error(result.maps.permittivity.values, truth.permittivity.values);
  std::cout << result.method << ": error " << error << " %, misfit " << result.misfit << '\n';
  for (const std::string& warning : result.warnings) std::cerr << "warning: " << warning << '\n';

  // An empty image would be 15 % off.
  return result.converged && error < 6 && linear_error < 12 ? 0 : 1;
}
