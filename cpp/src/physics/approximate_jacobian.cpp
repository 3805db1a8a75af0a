#include "physics/approximate_jacobian.hpp"

#include <algorithm>

#include "geometry/grid.hpp"
#include "kernels/dense.hpp"

namespace sparsetomo {
namespace {

// With fewer products of fields per pixel than this, tiles save nothing.
constexpr Index kMinTiledProductCount = 1200;
// The field solves err by several times the tolerance, and that error would double the ranks.
constexpr float kTileToleranceRatio = 3;

/// Equal boxes of at most 20^2 pixels or 6^3 voxels, without the pixels outside the region.
std::vector<std::vector<Index>> divide_into_tiles(const Grid& grid) {
  const Index max_side = grid.get_rank() == 2 ? 20 : 6;
  const std::vector<GridAxis> axes = get_axes(grid);
  std::vector<std::vector<Index>> tiles;
  for (const Index pixel : list_pixels(compute_region_mask(grid))) {
    std::size_t tile = 0;
    for (const GridAxis& axis : axes) {
      const Index count = (axis.length + max_side - 1) / max_side;
      tile = tile * count + axis.get_coordinate(pixel) * count / axis.length;
    }
    tiles.resize(std::max(tiles.size(), tile + 1));
    tiles[tile].push_back(pixel);
  }
  std::erase_if(tiles, [](const std::vector<Index>& tile) { return tile.empty(); });
  return tiles;
}

/// The number of leading fields that leave out at most tolerance^2 of the strongest one's power.
Index count_significant_fields(const Eigen::VectorXf& powers, float tolerance) {
  Index count = powers.size();
  for (float allowed = tolerance * tolerance * powers.maxCoeff();
       count > 1 && (allowed -= powers[count - 1]) > 0;)
    --count;
  return count;
}

}  // namespace

const ApproximateJacobian::Factors& ApproximateJacobian::get_factors(
    const Linearization& linearization) const {
  const std::lock_guard lock(mutex_);
  if (factors_) return *factors_;
  const ScatteringModel& model = linearization.get_model();
  const FieldArray& fields = linearization.get_fields();
  const Eigen::VectorXf powers = compute_field_powers(fields);
  const Index left_count =
      count_significant_fields(powers.head(model.get_basis().get_transmitter_rank()), tolerance_);
  // The last block of fields costs the same however full it is.
  const Index right_count = std::min(
      powers.size(), kLaneCount * count_blocks(std::max(
                                      left_count, count_significant_fields(powers, tolerance_))));
  Factors factors{model.get_basis().transmitters.topRows(left_count),
                  model.get_readout().leftCols(right_count),
                  linearization.get_transmitter_gram().topLeftCorner(left_count, left_count),
                  linearization.get_receiver_gram().topLeftCorner(right_count, right_count),
                  {}};
  if (left_count * right_count >= kMinTiledProductCount) {
    factors.tiles = TiledFields::compress(fields, model.get_component_count(), left_count,
                                          right_count, divide_into_tiles(model.get_grid()),
                                          kTileToleranceRatio * tolerance_);
  }
  return factors_.emplace(std::move(factors));
}

Eigen::MatrixXcf ApproximateJacobian::correlate(const Linearization& linearization,
                                                const Eigen::VectorXcf& change) const {
  const Factors& factors = get_factors(linearization);
  if (factors.tiles) return factors.tiles->correlate(change);
  const FieldArray& fields = linearization.get_fields();
  return correlate_fields(fields, factors.transmitters.rows(), change, fields,
                          factors.readout.cols());
}

Eigen::VectorXcf ApproximateJacobian::contract(const Linearization& linearization,
                                               const Eigen::MatrixXcf& integrals) const {
  const Factors& factors = get_factors(linearization);
  if (factors.tiles) return factors.tiles->contract(integrals).conjugate();
  const FieldArray& fields = linearization.get_fields();
  return contract_tensor_fields(fields, integrals, fields,
                                linearization.get_model().get_component_count())
      .conjugate();
}

Eigen::MatrixXcf ApproximateJacobian::apply(const Linearization& linearization,
                                            const Eigen::VectorXcf& change) const {
  const Factors& factors = get_factors(linearization);
  return multiply_matrices(
      multiply_matrices(factors.readout, correlate(linearization, change).transpose()),
      factors.transmitters);
}

Eigen::VectorXcf ApproximateJacobian::apply_adjoint(const Linearization& linearization,
                                                    const Eigen::MatrixXcf& data) const {
  const Factors& factors = get_factors(linearization);
  return contract(
      linearization,
      multiply_matrices(multiply_matrices(factors.transmitters, data.adjoint()), factors.readout));
}

Eigen::VectorXcf ApproximateJacobian::apply_normal_operator(const Linearization& linearization,
                                                            const Eigen::VectorXcf& change) const {
  const Factors& factors = get_factors(linearization);
  const Eigen::MatrixXcf integrals = correlate(linearization, change).conjugate();
  return contract(linearization,
                  multiply_matrices(multiply_matrices(factors.transmitter_gram, integrals),
                                    factors.receiver_gram));
}

}  // namespace sparsetomo
