#include "kernels/tiled_fields.hpp"

#include <algorithm>
#include <utility>

#include "kernels/dense.hpp"
#include "kernels/row_weights.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

struct LowRankFactors {
  Eigen::MatrixXcf local_fields;  // U
  Eigen::MatrixXcf coefficients;  // V^T, with orthonormal columns
};

/// Drops the weakest principal components, up to a total power of `max_error`.
void keep_principal_components(LowRankFactors& factors, float max_error) {
  const auto [powers, vectors] =
      decompose_hermitian(multiply_matrices(factors.local_fields.adjoint(), factors.local_fields));
  Index count = powers.size();
  while (count > 1 && (max_error -= powers[powers.size() - count]) > 0) --count;
  factors.local_fields = multiply_matrices(factors.local_fields, vectors.rightCols(count));
  factors.coefficients =
      multiply_matrices(factors.coefficients, vectors.rightCols(count).conjugate());
}

/// Gram-Schmidt on the rows of a tile, taking next those that the earlier ones explain worst.
/// A few rows are orthogonalized together, so that projecting the tile is a matrix product.
LowRankFactors factorize_tile(const FieldArray& tile, float tolerance) {
  const Index row_count = tile.get_row_count(), field_count = tile.get_field_count();
  const Index max_rank = std::min(row_count, field_count);
  Eigen::VectorXf remaining = compute_row_powers(tile);
  const float max_error = tolerance * tolerance * remaining.mean();
  const auto get_row = [&](Index row) -> Eigen::VectorXcf {
    return Eigen::VectorXcf::NullaryExpr(field_count, [&](Index j) { return tile(row, j); });
  };
  Eigen::MatrixXcf directions(field_count, max_rank), projections(row_count, max_rank);
  Index rank = 0;
  while (rank < max_rank && remaining.mean() > max_error) {
    // Neighbouring rows are alike, so the candidates come from separate ranges.
    const Index first_new = rank, range_size = (row_count + kLaneCount - 1) / kLaneCount;
    for (Index first = 0; first < row_count && rank < max_rank; first += range_size) {
      Index pivot = 0;
      remaining.segment(first, std::min(range_size, row_count - first)).maxCoeff(&pivot);
      Eigen::VectorXcf direction = get_row(first + pivot);
      for (int pass = 0; pass < 2; ++pass) {
        for (const auto other : directions.leftCols(rank).colwise())
          direction -= other.dot(direction) * other;
      }
      if (direction.squaredNorm() > max_error) directions.col(rank++) = direction.normalized();
    }
    if (rank == first_new) break;
    const FieldArray added =
        combine_fields(tile, directions.middleCols(first_new, rank - first_new).conjugate());
    projections.middleCols(first_new, rank - first_new) = added.to_matrix();
    remaining = (remaining - compute_row_powers(added)).cwiseMax(0.f);
  }
  LowRankFactors factors{projections.leftCols(rank), directions.leftCols(rank)};
  if (rank > 0) keep_principal_components(factors, row_count * max_error);
  return factors;
}

}  // namespace

std::optional<TiledFields> TiledFields::compress(const FieldArray& fields, int component_count,
                                                 Index left_count, Index right_count,
                                                 std::vector<std::vector<Index>> tiles,
                                                 float tolerance) {
  // Single precision cannot tell a smaller remainder from the powers that it is the difference of.
  constexpr float kMinTolerance = 1e-3f;
  constexpr double kMinSpeedup = 1.7;
  if (tolerance < kMinTolerance) return {};
  TiledFields result;
  result.component_count_ = component_count;
  result.pixel_count_ = fields.get_row_count() / component_count;
  for (std::vector<Index>& pixels : tiles) result.tiles_.push_back({std::move(pixels)});
  std::vector<Eigen::MatrixXcf> coefficients(tiles.size());
  const auto compress_tile = [&](Index index) {
    Tile& tile = result.tiles_[index];
    FieldArray values(component_count * tile.pixels.size(), right_count);
    for (Index block = 0; block < values.get_block_count(); ++block) {
      ComplexBatch* target = values.get_block(block);
      for (int c = 0; c < component_count; ++c) {
        const ComplexBatch* source = fields.get_block(block) + c * result.pixel_count_;
        for (const Index pixel : tile.pixels) store_batch(*target++, load_batch(source[pixel]));
      }
    }
    LowRankFactors factors = factorize_tile(values, tolerance);
    tile.local_fields = FieldArray(factors.local_fields);
    tile.left_coefficients = factors.coefficients.topRows(left_count).transpose();
    coefficients[index] = std::move(factors.coefficients);
  };

  const Index middle = std::ssize(tiles) / 2;
  compress_tile(middle);
  const FieldArray& sample = result.tiles_[middle].local_fields;
  const double rank = sample.get_field_count(), row_count = sample.get_row_count();
  const double cost =
      row_count * rank * (rank / 2 + kLaneCount) + rank * left_count * (rank + right_count);
  if (kMinSpeedup * cost > row_count * left_count * (right_count - left_count / 2.0)) return {};
  parallel_for(std::ssize(tiles), [&](Index index) {
    if (index != middle) compress_tile(index);
  });

  Index count = 0;
  for (Tile& tile : result.tiles_)
    tile.first_local_field = std::exchange(count, count + tile.local_fields.get_field_count());
  result.coefficients_.resize(right_count, count);
  for (Index i = 0; i < std::ssize(tiles); ++i)
    result.coefficients_.middleCols(result.tiles_[i].first_local_field, coefficients[i].cols()) =
        coefficients[i];
  std::erase_if(result.tiles_, [](const Tile& tile) { return tile.left_coefficients.size() == 0; });
  return result;
}

Eigen::MatrixXcf TiledFields::correlate(const Eigen::VectorXcf& weights) const {
  const auto entries = weights.reshaped(pixel_count_, Eigen::AutoSize);
  Eigen::MatrixXcf products(coefficients_.cols(), tiles_[0].left_coefficients.cols());
  parallel_for(std::ssize(tiles_), [&](Index index) {
    const Tile& tile = tiles_[index];
    const Index rank = tile.local_fields.get_field_count();
    Eigen::VectorXcf local_weights(tile.pixels.size() * entries.cols());
    for (Index entry = 0, i = 0; entry < entries.cols(); ++entry) {
      for (const Index pixel : tile.pixels) local_weights[i++] = entries(pixel, entry);
    }
    products.middleRows(tile.first_local_field, rank) = multiply_matrices(
        correlate_fields(tile.local_fields, rank, local_weights, tile.local_fields),
        tile.left_coefficients);
  });
  return multiply_matrices(coefficients_, products).transpose();
}

Eigen::VectorXcf TiledFields::contract(const Eigen::MatrixXcf& c) const {
  const Eigen::MatrixXcf products = multiply_matrices(c, coefficients_);
  const int entry_count = RowWeights::count_entries(component_count_);
  Eigen::VectorXcf result = Eigen::VectorXcf::Zero(entry_count * pixel_count_);
  parallel_for(std::ssize(tiles_), [&](Index index) {
    const Tile& tile = tiles_[index];
    const Eigen::MatrixXcf local_form = multiply_matrices(
        tile.left_coefficients,
        products.middleCols(tile.first_local_field, tile.local_fields.get_field_count()));
    const Eigen::VectorXcf local =
        contract_tensor_fields(tile.local_fields, local_form, tile.local_fields, component_count_);
    for (Index entry = 0, i = 0; entry < entry_count; ++entry) {
      for (const Index pixel : tile.pixels) result[entry * pixel_count_ + pixel] = local[i++];
    }
  });
  return result;
}

}  // namespace sparsetomo
