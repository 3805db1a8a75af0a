// Alternates between giving each training patch to its cheapest group, and fitting each group to
// the principal components of its patches.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <random>

#include "runtime/require.hpp"
#include "runtime/threads.hpp"
#include "sparse/patch_dictionary.hpp"
#include "sparsetomo/patches.hpp"

namespace sparsetomo {
namespace {

struct Layout {
  Index side, groups, rank;
};

constexpr int kRounds = 16;

/// Patches with some variation, turned and mirrored at random, with zero mean and unit norm.
Eigen::MatrixXf sample_patches(std::span<const Matrix<float>> images, std::span<const Index> depths,
                               Index side, Index count, std::mt19937_64& engine) {
  constexpr float kMinContrast = 0.05f;  // root mean square, of the image's range
  std::vector<float> ranges;
  for (const Matrix<float>& image : images) {
    const auto [low, high] = std::ranges::minmax(image.values);
    ranges.push_back(high - low);
  }
  const Index pixel_count = side * side * (depths.empty() ? 1 : side);
  Eigen::MatrixXf patches(pixel_count, count);
  Index found = 0;
  for (Index tries = 0; found < count && tries < 100 * count; ++tries) {
    if (tries % 4096 == 0) throw_if_cancelled();
    const Index image_index = engine() % images.size();
    const Matrix<float>& image = images[image_index];
    const Index ny = depths.empty() ? image.rows : image.rows / depths[image_index];
    Index top = engine() % (ny - side + 1);
    if (!depths.empty()) top += engine() % (depths[image_index] - side + 1) * ny;
    const Index left = engine() % (image.cols - side + 1);
    const auto symmetry = engine();
    auto patch = patches.col(found);
    for (Index p = 0; p < pixel_count; ++p) {
      Index y = symmetry & 1 ? p / side % side : side - 1 - p / side % side;
      Index x = symmetry & 2 ? p % side : side - 1 - p % side;
      if (symmetry & 4) std::swap(y, x);
      Index z = p / side / side;
      if (!depths.empty()) {
        if (symmetry & 8) z = side - 1 - z;
        if (const auto axis = symmetry / 16 % 3) std::swap(z, axis == 1 ? x : y);
      }
      patch[p] = image(top + z * ny + y, left + x);
    }
    patch.array() -= patch.mean();
    if (ranges[image_index] == 0 ||
        patch.norm() <= kMinContrast * std::sqrt(float(pixel_count)) * ranges[image_index])
      continue;
    patch.normalize();
    ++found;
  }
  require(found > 0, "images are flat: there is nothing to learn from");
  return patches.leftCols(found);
}

Eigen::MatrixXf compute_principal_atoms(const Eigen::MatrixXf& members, Index rank) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(members * members.transpose());
  const Eigen::VectorXf variances = solver.eigenvalues().reverse().head(rank);
  const Index kept = (variances.array() > 1e-4f * variances[0]).count();
  return solver.eigenvectors().rowwise().reverse().leftCols(kept) *
         variances.head(kept).cwiseSqrt().asDiagonal();
}

std::vector<Eigen::MatrixXf> learn_groups(const Eigen::MatrixXf& patches, const Layout& layout) {
  constexpr float kFloor = 2e-4f;
  const Index count = patches.cols();
  std::vector<Eigen::MatrixXf> groups;
  for (Index g = 0; g < std::min(layout.groups, count); ++g) groups.emplace_back(patches.col(g));
  const std::vector<float> energies(count, 1 + patches.rows() * kFloor);
  std::vector<GroupSearch::Match> matches(count);
  for (int round = 0; round < kRounds; ++round) {
    const PatchMixtureModel coder(layout.side, groups, kFloor);
    parallel_ranges(count, 1024, [&](Index begin, Index end) {
      coder.get_search().find_matches(patches.col(begin).data(),
                                      std::span(energies).first(end - begin), 1, &matches[begin]);
    });
    std::vector<std::vector<Index>> members(groups.size());
    for (Index i = 0; i < count; ++i) members[matches[i].group].push_back(i);
    std::erase_if(members, [](const auto& list) { return list.empty(); });
    groups.resize(members.size());
    parallel_for(std::ssize(groups), [&](Index g) {
      groups[g] = compute_principal_atoms(patches(Eigen::all, members[g]), layout.rank) *
                  std::sqrt(float(layout.groups) / count);
    });
    report_progress(join("learning patches of side ", layout.side), round + 1, kRounds);
  }
  return groups;
}

/// `depths` holds the slice count of each image, and is empty for 2-D ones.
Matrix<float> learn_layouts(std::span<const Matrix<float>> images, std::span<const Index> depths,
                            Index groups, std::uint64_t seed, const Hooks& hooks) {
  const RunScope scope(hooks);
  require(groups >= 1 && groups <= 4096, "groups must be from 1 to 4096, not ", groups);
  // Small patches follow corners and junctions, and large ones keep edges smooth. On generated
  // scenes this pair beat either alone, and sides of 3, 5, 7 and 8.
  const bool is_volume = !depths.empty();
  const Layout layouts[] = {{is_volume ? 3 : 4, (2 * groups + 4) / 5, 4},
                            is_volume ? Layout{4, groups, 6} : Layout{6, groups, 4}};
  const Index patches_per_group = is_volume ? 200 : 600;
  const Index full = layouts[1].side;
  const Index pixel_count = full * full * (is_volume ? full : 1);
  require(!images.empty(), "images is empty");
  Index pixels = 0;
  for (Index index = 0; const Matrix<float>& image : images) {
    const Index depth = is_volume ? depths[index++] : 1;
    require((!is_volume || depth >= full) && image.rows % depth == 0 &&
                image.rows / depth >= full && image.cols >= full &&
                std::ssize(image.values) == image.rows * image.cols,
            "images must each be at least ", full, " x ", full, is_volume ? join(" x ", full) : "");
    require(std::ranges::all_of(image.values, [](float x) { return std::abs(x) < 1e15f; }),
            "images hold NaN, infinity or values beyond 1e15");
    pixels += image.rows * image.cols;
  }
  std::mt19937_64 engine(seed);
  std::vector<Eigen::VectorXf> atoms;
  for (const Layout& layout : layouts) {
    const Index count = std::min(patches_per_group * layout.groups, 8 * pixels);
    for (const auto& group :
         learn_groups(sample_patches(images, depths, layout.side, count, engine), layout)) {
      for (const auto atom : group.colwise()) {
        Eigen::VectorXf& embedded = atoms.emplace_back(Eigen::VectorXf::Zero(pixel_count));
        for (Index p = 0; p < atom.size(); ++p)
          embedded[embed_pixel(p, layout.side, full)] = atom[p];
      }
    }
  }
  Matrix<float> dictionary(pixel_count, std::ssize(atoms));
  for (Index p = 0; p < dictionary.rows; ++p) {
    for (Index a = 0; a < dictionary.cols; ++a) dictionary(p, a) = atoms[a][p];
  }
  return dictionary;
}

}  // namespace

Matrix<float> learn_patch_dictionary(std::span<const Matrix<float>> images, Index groups,
                                     std::uint64_t seed, const Hooks& hooks) {
  return learn_layouts(images, {}, groups, seed, hooks);
}

Matrix<float> learn_volume_dictionary(std::span<const Matrix<float>> volumes,
                                      std::span<const Index> depths, Index groups,
                                      std::uint64_t seed, const Hooks& hooks) {
  require(depths.size() == volumes.size(), "depths has ", depths.size(), " entries, expected ",
          volumes.size());
  return learn_layouts(volumes, depths, groups, seed, hooks);
}

}  // namespace sparsetomo
