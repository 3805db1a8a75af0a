#include "physics/antenna_basis.hpp"

#include <algorithm>
#include <numeric>

#include "geometry/finite_differences.hpp"
#include "kernels/dense.hpp"
#include "physics/antenna_model.hpp"
#include "physics/green_kernel.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// A field without sources in the region is fixed by its values on the boundary, so these pixels
// tell which antennas are independent. A lattice inside rules out the boundary's resonances.
std::vector<Index> choose_sample_pixels(const Setup& setup, Index frequency, const Grid& grid,
                                        const PixelMask& region) {
  const double clearance = compute_clearance(grid, setup);
  const double spacing = std::min(0.7 / std::abs(setup.wavenumber(frequency)), clearance / 4);
  const std::vector<GridAxis> axes = get_axes(grid);
  const Index side = std::ranges::min(axes, {}, &GridAxis::length).length;
  const Index boundary_step =
      std::clamp<Index>(spacing / grid.pixel, 1, std::max<Index>(1, side / 24));
  const Index lattice_step = clearance < grid.pixel || side < 12 ? 1 : side / 6;
  const auto select_lattice = [&](Index step, Index phase, const GridAxis* skipped) {
    PixelMask selected = region;
    for (const GridAxis& axis : axes) {
      for (Index pixel = 0; &axis != skipped && step > 1 && pixel < grid.size(); ++pixel)
        selected[pixel] = selected[pixel] && axis.get_coordinate(pixel) % step == phase;
    }
    return selected;
  };
  PixelMask is_sample = select_lattice(lattice_step, lattice_step / 2, nullptr);
  for (const GridAxis& axis : axes) {
    const PixelMask is_interior = shift_pixels(region, axis, 1) && shift_pixels(region, axis, -1);
    is_sample = is_sample || (select_lattice(boundary_step, 0, &axis) && !is_interior);
  }
  return list_pixels(is_sample);
}

/// The fields of ports at some pixels of a grid, with the structures' reflections.
class PortSampler {
 public:
  PortSampler(const AntennaModel& antennas, const StructureResponse& structures, const Grid& grid,
              int component_count, std::span<const Index> pixels)
      : antennas_(antennas), amplitudes_(structures.amplitudes) {
    for (const Index pixel : pixels) points_.push_back(get_position(grid, pixel));
    for (int c = 0; c < component_count; ++c) {
      for (const Index pixel : pixels) rows.push_back(c * grid.size() + pixel);
    }
    modes_ = Eigen::MatrixXcf::NullaryExpr(
        rows.size(), amplitudes_.rows(),
        [&](Index i, Index mode) { return structures.modes(rows[i], mode); });
  }

  Eigen::VectorXcd evaluate_field(Index port) const {
    Eigen::VectorXcd field = antennas_.evaluate_field(port, points_);
    if (modes_.size() > 0)
      field += multiply_matrices(modes_, amplitudes_.col(port)).cast<Complex>();
    return field;
  }

  /// The FieldArray row of each entry of a field.
  std::vector<Index> rows;

 private:
  const AntennaModel& antennas_;
  const Eigen::MatrixXcf& amplitudes_;
  std::vector<Point> points_;
  Eigen::MatrixXcf modes_;
};

struct PivotedFactorization {
  std::vector<Index> pivots;
  Index transmitter_rank = 0;
  Eigen::MatrixXcf triangle;  // (pivot, port)
};

// Gram-Schmidt on unit columns, pivoting among the transmitters until they are spanned and only
// then among the receivers.
PivotedFactorization factorize_columns(Eigen::MatrixXcf columns, Index transmitter_count,
                                       float tolerance) {
  const Index port_count = columns.cols();
  PivotedFactorization factors;
  factors.triangle.setZero(std::min(columns.rows(), port_count), port_count);
  Eigen::VectorXf remaining = Eigen::VectorXf::Ones(port_count);
  for (const Index candidate_count : {transmitter_count, port_count}) {
    factors.transmitter_rank = std::ssize(factors.pivots);
    for (Index pivot = 0; std::ssize(factors.pivots) < factors.triangle.rows();) {
      if (remaining.head(candidate_count).maxCoeff(&pivot) <= tolerance * tolerance) break;
      throw_if_cancelled();
      const Eigen::VectorXcf direction = columns.col(pivot).normalized();
      parallel_ranges(port_count, 16384 / columns.rows() + 1, [&](Index begin, Index end) {
        for (Index port = begin; port < end; ++port) {
          if (remaining[port] <= 0.01f * tolerance * tolerance) continue;
          const Complex32 overlap = direction.dot(columns.col(port));
          factors.triangle(factors.pivots.size(), port) = overlap;
          columns.col(port) -= overlap * direction;
          remaining[port] = port == pivot ? 0 : columns.col(port).squaredNorm();
        }
      });
      factors.pivots.push_back(pivot);
    }
  }
  factors.triangle.conservativeResize(factors.pivots.size(), port_count);
  return factors;
}

}  // namespace

AntennaBasis compute_antenna_basis(const Setup& setup, Index frequency, const Grid& grid,
                                   const StructureResponse& structures, double tolerance) {
  const auto antennas = make_antenna_model(setup, frequency, &grid);
  const int component_count = count_field_components(setup);
  const Index port_count = setup.transmitter_count() + setup.receiver_count();
  const PixelMask region = compute_region_mask(grid);
  const PortSampler sampler(*antennas, structures, grid, component_count,
                            choose_sample_pixels(setup, frequency, grid, region));
  require_memory(sizeof(Complex32) * double(sampler.rows.size()) * port_count,
                 "this many antennas");
  Eigen::MatrixXcf samples(sampler.rows.size(), port_count);
  Eigen::VectorXd strength(port_count);  // root-mean-square field of each port
  parallel_for(port_count, [&](Index port) {
    const Eigen::VectorXcd column = sampler.evaluate_field(port);
    const double norm = column.norm();
    require(norm > 1e-17 && norm < 1e17, "the background absorbs all of an antenna's field at ",
            setup.frequencies[frequency], " Hz: are lengths in metres and conductivity in S/m?");
    strength[port] = norm / std::sqrt(column.size());
    samples.col(port) = (column / norm).cast<Complex32>();
  });
  PivotedFactorization factors =
      factorize_columns(std::move(samples), setup.transmitter_count(), tolerance);
  const Index rank = std::ssize(factors.pivots), row_count = component_count * grid.size();

  // The basis, and the four fields or so that a solve adds for each of its members.
  require_memory(5 * FieldArray::compute_bytes(row_count, rank), "a solve on this grid");
  FieldArray pivot_fields(row_count, rank);
  const std::vector<Index> pixels = list_pixels(region);
  parallel_ranges(std::ssize(pixels), 256, [&](Index begin, Index end) {
    const PortSampler strip(*antennas, structures, grid, component_count,
                            std::span(pixels).subspan(begin, end - begin));
    for (Index j = 0; j < rank; ++j) {
      const Index port = factors.pivots[j];
      const Eigen::VectorXcf field =
          (strip.evaluate_field(port) * (1 / strength[port])).cast<Complex32>();
      for (Index i = 0; i < field.size(); ++i) pivot_fields.set_entry(strip.rows[i], j, field[i]);
    }
  });

  // Dividing each row by its largest entry moves that size into the basis field.
  for (Index j = 0; j < rank; ++j)
    factors.triangle.row(j) /= std::sqrt(factors.triangle.row(j).cwiseAbs2().maxCoeff());
  const Eigen::MatrixXcf square = factors.triangle(Eigen::all, factors.pivots);
  const Eigen::MatrixXcf inverse =
      solve_linear_system(square, Eigen::MatrixXcf::Identity(rank, rank));
  const Eigen::MatrixXcf coefficients = factors.triangle * strength.cast<float>().asDiagonal();
  return {combine_fields(pivot_fields, inverse),
          coefficients.topLeftCorner(factors.transmitter_rank, setup.transmitter_count()),
          coefficients.rightCols(setup.receiver_count())};
}

}  // namespace sparsetomo
