#include "sparse/patch_dictionary.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "runtime/require.hpp"

namespace sparsetomo {

// For z ~ N(0, s^2 (C + floor I)) with s free, -2 log p = d log(distance) + log det - 2 log
// fraction. Dividing by the d pixels and exponentiating gives the cost, distance times component
// penalty.
PatchMixtureModel::PatchMixtureModel(Index side, std::vector<Eigen::MatrixXf> groups, float floor)
    : side_(side), pixel_count_(groups.front().rows()) {
  constexpr float kComponentPenaltyWeight = 1.3f;  // 1 in theory; the error is flat from 1 to 2
  const Index row_count = get_row_count();
  float total = 0;
  for (const Eigen::MatrixXf& group : groups) {
    rank_ = std::max(rank_, group.cols());
    total += group.squaredNorm();
  }
  atoms_.resize(groups.size() * rank_ * row_count * get_row_width(side));
  for (Index g = 0; g < std::ssize(groups); ++g) {
    const float mass = groups[g].squaredNorm();
    float description = -2 * std::log(mass / total);
    for (Index j = 0; j < groups[g].cols(); ++j) {
      auto atom = groups[g].col(j);
      const float variance = atom.squaredNorm() / mass;
      description += std::log1p(variance / floor);
      atom /= std::sqrt(mass * (variance + floor));
      for (Index y = 0; y < row_count; ++y)
        std::copy_n(&atom[y * side], side,
                    &atoms_[((g * rank_ + j) * row_count + y) * get_row_width(side)]);
    }
    component_penalties_.push_back(std::exp(kComponentPenaltyWeight * description / pixel_count_));
  }
  search_.emplace(groups, component_penalties_);
}

PatchDictionary read_patch_dictionary(const Matrix<float>& atoms, int grid_rank) {
  constexpr float kFloor = 2e-4f;
  constexpr float kOrthogonal = 5e-3f;  // allows for atoms stored in half precision
  constexpr Index kMaxAtomCount = 1 << 16;
  constexpr Index kMaxRank = 8;
  const auto count_pixels = [&](Index side) { return side * side * (grid_rank == 3 ? side : 1); };
  const Index full = std::lround(std::pow(atoms.rows, 1.0 / grid_rank));
  const Index max_side =
      grid_rank == 3 ? PatchMixtureModel::kMaxVolumeSide : PatchMixtureModel::kMaxSide;
  require(
      count_pixels(full) == atoms.rows && full >= PatchMixtureModel::kMinSide && full <= max_side,
      "dictionary must hold ", grid_rank == 3 ? "cubic" : "square", " patches of ",
      PatchMixtureModel::kMinSide, " to ", max_side, " pixels a side, but its atoms have ",
      atoms.rows, " entries");
  require(atoms.cols <= kMaxAtomCount, "dictionary has more than ", kMaxAtomCount, " atoms");

  const Eigen::MatrixXf columns =
      Eigen::MatrixXf::Map(atoms.values.data(), atoms.cols, atoms.rows).transpose();
  std::map<Index, std::vector<Eigen::MatrixXf>> by_side;
  for (Index a = 0; a < atoms.cols; ++a) {
    Index side = PatchMixtureModel::kMinSide;
    for (Index p = 0; p < atoms.rows; ++p) {
      if (columns(p, a) != 0)
        side = std::max({side, p % full + 1, p / full % full + 1, p / full / full + 1});
    }
    Eigen::VectorXf atom(count_pixels(side));
    for (Index p = 0; p < atom.size(); ++p) atom[p] = columns(embed_pixel(p, side, full), a);
    const float size = atom.norm();
    atom.array() -= atom.mean();
    if (atom.norm() <= 1e-3f * size) continue;
    std::vector<Eigen::MatrixXf>& groups = by_side[side];
    const auto is_orthogonal = [&](const auto& other) {
      return std::abs(other.dot(atom)) <= kOrthogonal * other.norm() * atom.norm();
    };
    // Within a group the atoms grow weaker, which tells where the next group begins.
    if (groups.empty() || groups.back().cols() == kMaxRank ||
        atom.norm() > 0.999f * groups.back().rightCols(1).norm() ||
        !std::all_of(groups.back().colwise().begin(), groups.back().colwise().end(),
                     is_orthogonal)) {
      groups.emplace_back(atom);
    } else {
      groups.back().conservativeResize(Eigen::NoChange, groups.back().cols() + 1);
      groups.back().rightCols(1) = atom;
    }
  }
  require(!by_side.empty(), "dictionary holds only constant atoms");
  PatchDictionary sizes;
  for (const auto& [side, groups] : by_side) sizes.emplace_back(side, groups, kFloor);
  return sizes;
}

PatchDictionary read_embedded_dictionary(std::span<const std::uint8_t> file, Index pixel_count,
                                         int grid_rank) {
  constexpr Index kHeader = 128;
  Matrix<float> atoms(pixel_count, (file.size() - kHeader) / 2 / pixel_count);
  const std::uint8_t* bytes = file.data() + kHeader;
  for (float& value : atoms.values) {
    value = Eigen::numext::bit_cast<Eigen::half>(std::uint16_t(bytes[0] | bytes[1] << 8));
    bytes += 2;
  }
  return read_patch_dictionary(atoms, grid_rank);
}

const PatchDictionary& get_default_patch_dictionary() {
  static const std::uint8_t file[] = {
#include "patch_dictionary.inc"
  };
  static const PatchDictionary dictionary = read_embedded_dictionary(file, 36, 2);
  return dictionary;
}

}  // namespace sparsetomo
