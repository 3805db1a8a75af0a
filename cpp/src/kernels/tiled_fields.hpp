// Within a tile a few wavelengths across, any number of fields are combinations of about as many
// local ones as fit on its perimeter. With F = U V on each tile, a product of many fields on a
// large grid is a product of few on each tile, and one dense product of the V.
#pragma once

#include <optional>

#include "kernels/field_array.hpp"

namespace sparsetomo {

class TiledFields {
 public:
  /// Approximates the products of F[:, :left_count] and F[:, :right_count], where `tiles` lists
  /// the pixels of each tile and `tolerance` is the relative error of its fields. Nothing if the
  /// middle tile shows that the products would not be much cheaper than the exact ones.
  static std::optional<TiledFields> compress(const FieldArray& fields, int component_count,
                                             Index left_count, Index right_count,
                                             std::vector<std::vector<Index>> tiles,
                                             float tolerance);

  /// As `correlate_fields` and `contract_tensor_fields`, with the fields on both sides.
  Eigen::MatrixXcf correlate(const Eigen::VectorXcf& weights) const;
  Eigen::VectorXcf contract(const Eigen::MatrixXcf& c) const;

 private:
  struct Tile {
    std::vector<Index> pixels;
    FieldArray local_fields{};             // U
    Eigen::MatrixXcf left_coefficients{};  // V[:, :left_count]
    Index first_local_field = 0;           // among those of all tiles
  };

  int component_count_;
  Index pixel_count_;
  std::vector<Tile> tiles_;
  Eigen::MatrixXcf coefficients_;  // every V^T, side by side
};

}  // namespace sparsetomo
