#include "sparse/patch_search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <xsimd/xsimd.hpp>

namespace sparsetomo {
namespace {

using Batch = xsimd::batch<float>;

/// About the `count` leading left singular vectors, by power iteration and deflation.
Eigen::MatrixXf compute_leading_directions(Eigen::MatrixXf columns, Index count) {
  Eigen::MatrixXf directions(columns.rows(), count);
  for (auto direction : directions.colwise()) {
    Index longest = 0;
    columns.colwise().squaredNorm().maxCoeff(&longest);
    direction = columns.col(longest).normalized();
    for (int i = 0; i < 3; ++i)
      direction = (columns * (columns.transpose() * direction)).normalized();
    columns -= direction * (direction.transpose() * columns);
  }
  return directions;
}

/// Halves `order` again and again, between two axes that its `leading_atoms` lie along, so that
/// each run of `size` entries ends up holding similar leading_atoms, whatever their signs.
void sort_by_similarity(const Eigen::MatrixXf& leading_atoms, std::span<Index> order, Index size) {
  const Index count = std::ssize(order);
  if (count <= size) return;
  const Index half = (count + size - 1) / size / 2 * size;
  const auto gather_leads = [&](std::span<Index> part) -> Eigen::MatrixXf {
    return leading_atoms(Eigen::all, std::vector(part.begin(), part.end()));
  };
  Eigen::MatrixXf axes = compute_leading_directions(gather_leads(order), 2);
  Eigen::VectorXf affinity(leading_atoms.cols());
  for (int round = 0; round < 3; ++round) {
    if (round > 0)
      axes << compute_leading_directions(gather_leads(order.first(half)), 1),
          compute_leading_directions(gather_leads(order.subspan(half)), 1);
    for (const Index g : order)
      affinity[g] = std::abs(axes.col(1).dot(leading_atoms.col(g))) -
                    std::abs(axes.col(0).dot(leading_atoms.col(g)));
    std::ranges::sort(order, {}, [&](Index g) { return std::pair(affinity[g], g); });
  }
  sort_by_similarity(leading_atoms, order.first(half), size);
  sort_by_similarity(leading_atoms, order.subspan(half), size);
}

/// The least entry's index. Eigen's own search for it is not vectorised.
Index find_min_index(const float* values, Index count) {
  Batch lowest = Batch::load_unaligned(values);
  for (Index i = Batch::size; i < count; i += Batch::size)
    lowest = xsimd::min(lowest, Batch::load_unaligned(values + i));
  const Batch minimum(xsimd::reduce_min(lowest));
  for (Index i = 0; i < count; i += Batch::size) {
    if (const auto hits = (Batch::load_unaligned(values + i) == minimum).mask())
      return i + std::countr_zero(hits);
  }
  return 0;
}

}  // namespace

GroupSearch::GroupSearch(const std::vector<Eigen::MatrixXf>& groups,
                         const std::vector<float>& component_penalties)
    : pixels_(groups.front().rows()) {
  const Index count = std::ssize(groups);
  Eigen::MatrixXf leading_atoms(pixels_, count);
  for (Index g = 0; g < count; ++g) {
    rank_ = std::max(rank_, groups[g].cols());
    leading_atoms.col(g) = groups[g].col(0).normalized();
  }
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  sort_by_similarity(leading_atoms, order, kClusterSize);

  std::vector<Eigen::MatrixXf> summaries;
  for (Index first = 0; first < count; first += kClusterSize) {
    Cluster& cluster = clusters_.emplace_back(make_cluster(
        groups, {order.begin() + first, order.begin() + std::min(count, first + kClusterSize)}));
    for (Index i = 0; i < std::ssize(cluster.groups); ++i)
      cluster.component_penalties[i] = component_penalties[cluster.groups[i]];
    summaries.push_back(compute_leading_directions(leading_atoms(Eigen::all, cluster.groups),
                                                   std::min(rank_, std::ssize(cluster.groups))));
  }
  for (Index first = 0; first < std::ssize(summaries); first += kClusterSize) {
    std::vector<Index> listed(std::min(kClusterSize, std::ssize(summaries) - first));
    std::iota(listed.begin(), listed.end(), first);
    centroids_.push_back(make_cluster(summaries, listed));
  }
}

GroupSearch::Cluster GroupSearch::make_cluster(const std::vector<Eigen::MatrixXf>& groups,
                                               std::vector<Index> chosen) const {
  Cluster cluster{std::move(chosen), Eigen::MatrixXf::Zero(kClusterSize, rank_ * pixels_), {}};
  cluster.component_penalties.setConstant(INFINITY);
  for (Index i = 0; i < std::ssize(cluster.groups); ++i) {
    const Eigen::MatrixXf& group = groups[cluster.groups[i]];
    cluster.atoms.row(i).head(group.size()) = Eigen::RowVectorXf::Map(group.data(), group.size());
  }
  return cluster;
}

GroupSearch::Scores GroupSearch::compute_explained_energies(
    const Cluster& cluster, const float* signals, Index planes,
    const std::vector<Index>& query_indices) const {
  constexpr Index kBatches = kClusterSize / Batch::size;
  constexpr Index kTile = Batch::size >= 16 ? 6 : 8 / kBatches;  // signals held in registers
  const Index count = std::ssize(query_indices);
  Scores sums = Scores::Zero(kClusterSize, (count + kTile - 1) / kTile * kTile);
  for (Index first = 0; first < count; first += kTile) {
    for (Index plane = 0; plane < planes; ++plane) {
      std::array<const float*, kTile> patches;
      for (Index i = 0; i < kTile; ++i)
        patches[i] =
            signals + (query_indices[std::min(first + i, count - 1)] * planes + plane) * pixels_;
      const float* atom = cluster.atoms.data();
      for (Index j = 0; j < rank_; ++j) {
        std::array<Batch, kTile * kBatches> products;
        products.fill(Batch(0.f));
        for (Index p = 0; p < pixels_; ++p, atom += kClusterSize) {
#pragma GCC unroll 16
          for (Index k = 0; k < kTile * kBatches; ++k) {
            products[k] =
                xsimd::fma(Batch(patches[k / kBatches][p]),
                           Batch::load_unaligned(atom + k % kBatches * Batch::size), products[k]);
          }
        }
#pragma GCC unroll 16
        for (Index k = 0; k < kTile * kBatches; ++k) {
          float* sum = &sums(0, first) + k * Batch::size;
          xsimd::fma(products[k], products[k], Batch::load_unaligned(sum)).store_unaligned(sum);
        }
      }
    }
  }
  return sums;
}

std::vector<std::vector<Index>> GroupSearch::assign_queries(const float* signals, Index count,
                                                            Index planes) const {
  constexpr Index kProbeCount = 3;  // Images were as good as with a search of every cluster.
  std::vector<Index> all_indices(count);
  std::iota(all_indices.begin(), all_indices.end(), 0);
  if (std::ssize(clusters_) <= kProbeCount) return std::vector(clusters_.size(), all_indices);

  Eigen::ArrayXXf distances(centroids_.size() * kClusterSize, count);
  for (Index c = 0; c < std::ssize(centroids_); ++c) {
    distances.middleRows<kClusterSize>(c * kClusterSize) =
        -compute_explained_energies(centroids_[c], signals, planes, all_indices).leftCols(count);
  }
  distances.bottomRows(distances.rows() - clusters_.size()).setConstant(INFINITY);
  std::vector<std::vector<Index>> query_indices(clusters_.size());
  for (Index probe = 0; probe < kProbeCount; ++probe) {
    for (Index i = 0; i < count; ++i) {
      const Index cluster = find_min_index(&distances(0, i), distances.rows());
      query_indices[cluster].push_back(i);
      distances(cluster, i) = INFINITY;
    }
  }
  return query_indices;
}

void GroupSearch::find_matches(const float* signals, std::span<const float> energies, Index planes,
                               Match* matches) const {
  std::fill_n(matches, energies.size(), Match{0, INFINITY});
  const auto query_indices = assign_queries(signals, std::ssize(energies), planes);
  for (Index s = 0; s < std::ssize(clusters_); ++s) {
    const Scores scores =
        compute_explained_energies(clusters_[s], signals, planes, query_indices[s]);
    for (Index v = 0; v < std::ssize(query_indices[s]); ++v) {
      const Index i = query_indices[s][v];
      const Eigen::Array<float, kClusterSize, 1> costs =
          (energies[i] - scores.col(v)) * clusters_[s].component_penalties;
      const Index best = find_min_index(costs.data(), kClusterSize);
      if (costs[best] < matches[i].cost) matches[i] = {clusters_[s].groups[best], costs[best]};
    }
  }
}

}  // namespace sparsetomo
