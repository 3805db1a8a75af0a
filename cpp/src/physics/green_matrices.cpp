// The dense G_D and G_S, which only users ask for.
#include "kernels/dense.hpp"
#include "physics/antenna_model.hpp"
#include "physics/circular_wall.hpp"
#include "physics/green_kernel.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

void fill_domain_matrix(const ConvolutionKernel& kernel, const Grid& grid, Complex* domain) {
  const Index pixel_count = grid.size(), row_count = kernel.component_count * pixel_count;
  parallel_ranges(row_count, 128, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const int c = row / pixel_count;
      const Index ix = row % grid.nx, line = row % pixel_count / grid.nx;
      Complex* out = domain + row * row_count;
      for (int d = 0; d < kernel.component_count; ++d) {
        const auto get_sign = [&](int axis, Index offset) {
          return (axis == c) != (axis == d) && offset < 0 ? -1.0 : 1.0;
        };
        for (Index other = 0; other < grid.get_row_count(); ++other, out += grid.nx) {
          const Index dy = line % grid.ny - other % grid.ny, dz = line / grid.ny - other / grid.ny;
          const Complex* entries = &kernel.entries[ConvolutionKernel::get_entry_index(
              c, d)][(std::abs(dz) * grid.ny + std::abs(dy)) * grid.nx];
          const double sign = get_sign(1, dy) * get_sign(2, dz), mirrored = sign * get_sign(0, -1);
          for (Index jx = 0; jx <= ix; ++jx) out[jx] = sign * entries[ix - jx];
          for (Index jx = ix + 1; jx < grid.nx; ++jx) out[jx] = mirrored * entries[jx - ix];
        }
      }
    }
  });
}

/// Adds strength (modes amplitudes)^T to the rows at `out`.
void add_reflection(const FieldArray& modes, const Eigen::MatrixXcf& amplitudes, Complex strength,
                    Complex* out) {
  Eigen::MatrixXcd::Map(out, modes.get_row_count(), amplitudes.cols()) +=
      strength * combine_fields(modes, amplitudes).to_matrix().cast<Complex>();
}

}  // namespace

void green_matrices(const Grid& grid, const Setup& setup, Kernel kernel, const Hooks& hooks,
                    const std::function<Complex*(Index, Index)>& allocate) {
  const RunScope scope(hooks);
  check(grid, setup);
  require(setup.frequency_count() == 1, "green_matrices takes a setup of one frequency, not ",
          setup.frequency_count());
  const int component_count = count_field_components(setup);
  const Index row_count = component_count * grid.size(), receiver_count = setup.receiver_count();
  require_memory((find_wall_radius(setup) ? 2 : 1) * sizeof(Complex) * double(row_count) *
                     (row_count + receiver_count),
                 "a dense G_D on this grid");
  const ConvolutionKernel offsets =
      make_domain_kernel(grid, setup.wavenumber(0), component_count, kernel);
  Complex* const domain = allocate(row_count, row_count);
  Complex* const receivers = allocate(receiver_count, row_count);
  fill_domain_matrix(offsets, grid, domain);

  const auto antennas = make_antenna_model(setup, 0, &grid);
  const Complex strength = compute_pixel_strength(grid, setup.wavenumber(0), kernel);
  const Eigen::ArrayXd region =
      compute_region_mask(grid).replicate(component_count, 1).cast<double>();
  std::vector<Point> points;
  for (Index pixel = 0; pixel < grid.size(); ++pixel) points.push_back(get_position(grid, pixel));
  parallel_for(receiver_count, [&](Index r) {
    Eigen::ArrayXcd::Map(receivers + r * row_count, row_count) =
        strength * region * antennas->evaluate_field(setup.transmitter_count() + r, points).array();
  });

  const StructureResponse wall = compute_wall_response(setup, 0, grid, 1e-6);
  if (wall.coupling.size() == 0) return;
  add_reflection(wall.modes, multiply_matrices(wall.coupling, wall.modes.to_matrix().transpose()),
                 strength, domain);
  add_reflection(wall.modes, wall.amplitudes.rightCols(receiver_count), strength, receivers);
}

GreenMatrices green_matrices(const Grid& grid, const Setup& setup, Kernel kernel,
                             const Hooks& hooks) {
  GreenMatrices result;
  green_matrices(grid, setup, kernel, hooks, [&](Index rows, Index cols) {
    Matrix<Complex>& matrix = result.domain.empty() ? result.domain : result.receivers;
    matrix = {rows, cols};
    return matrix.values.data();
  });
  return result;
}

}  // namespace sparsetomo
