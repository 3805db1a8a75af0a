// A dictionary of square or cubic patches whose atoms come in small orthogonal groups. A patch is
// coded by one group: an edge at some angle and offset, say, with the ways in which it can bend or
// shift. This is block-sparse coding with one block, and equally a Gaussian scale mixture.
#pragma once

#include <cstdint>
#include <optional>

#include "sparse/patch_search.hpp"

namespace sparsetomo {

/// The groups of one patch size.
class PatchMixtureModel {
 public:
  static constexpr Index kMinSide = 2;
  static constexpr Index kMaxSide = 12;
  static constexpr Index kMaxVolumeSide = 5;

  /// Each group is a (side^2 or side^3, atoms) matrix with orthogonal columns of zero mean. An
  /// atom's squared norm is the variance along it in patches of unit norm, times the group's
  /// fraction of all patches. `floor` is the variance that no group explains.
  PatchMixtureModel(Index side, std::vector<Eigen::MatrixXf> groups, float floor);

  Index get_side() const { return side_; }
  Index get_pixel_count() const { return pixel_count_; }
  /// Rows of `side` pixels in a patch.
  Index get_row_count() const { return pixel_count_ / side_; }
  Index get_rank() const { return rank_; }
  /// Floats in a stored row of a patch of this side: one SIMD register.
  static constexpr Index get_row_width(Index side) { return side <= 4 ? 4 : side <= 8 ? 8 : 16; }

  /// A group's atoms u, each as rows of `get_row_width(side)`, shrunk so that the squared
  /// distance of a patch z from the group is |z|^2 - sum (u . z)^2.
  const float* get_atoms(Index group) const {
    return &atoms_[group * rank_ * get_row_count() * get_row_width(side_)];
  }

  /// A group's cost is its squared distance times its component penalty, which is at least 1.
  float get_component_penalty(Index group) const { return component_penalties_[group]; }
  const GroupSearch& get_search() const { return *search_; }

 private:
  Index side_, pixel_count_, rank_ = 0;
  std::vector<float> atoms_;
  std::vector<float> component_penalties_;
  std::optional<GroupSearch> search_;
};

/// One mixture per patch size, smallest first.
using PatchDictionary = std::vector<PatchMixtureModel>;

/// Reads a matrix with one patch a column. An atom that is zero outside its top-left corner
/// belongs to that smaller patch size, and neighbouring orthogonal atoms form a group, so a plain
/// dictionary is one of single atoms.
PatchDictionary read_patch_dictionary(const Matrix<float>& atoms, int grid_rank = 2);
/// The same from the bytes of a .npy file of little-endian float16, with a header of 128 bytes.
PatchDictionary read_embedded_dictionary(std::span<const std::uint8_t> file, Index pixel_count,
                                         int grid_rank);

/// The index of `pixel` of a patch with this side within the corner of one with `full_side`.
inline Index embed_pixel(Index pixel, Index side, Index full_side) {
  return (pixel / side / side * full_side + pixel / side % side) * full_side + pixel % side;
}

/// The dictionaries built into the library.
const PatchDictionary& get_default_patch_dictionary();
const PatchDictionary& get_default_volume_dictionary();

}  // namespace sparsetomo
