#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

/// Finds, for each signal z, the group of atoms u with the least
///   cost = (energy - sum (u . z)^2) component penalty.
/// Similar groups form a cluster, and a signal is compared only with the few clusters nearest to
/// it, so a search takes about as long however large the dictionary is.
class GroupSearch {
 public:
  /// Each group is a (pixels, atoms) matrix, strongest atom first.
  GroupSearch(const std::vector<Eigen::MatrixXf>& groups,
              const std::vector<float>& component_penalties);

  struct Match {
    Index group;
    float cost;
  };

  /// A signal is `planes` (1 or 2) patches, stored one after another, that share a group.
  void find_matches(const float* signals, std::span<const float> energies, Index planes,
                    Match* matches) const;

 private:
  static constexpr Index kClusterSize = 32;

  /// Up to kClusterSize groups, one per SIMD lane.
  struct Cluster {
    std::vector<Index> groups;
    Eigen::MatrixXf atoms;  // (group, atom and pixel)
    Eigen::Array<float, kClusterSize, 1> component_penalties;
  };
  using Scores = Eigen::Array<float, kClusterSize, Eigen::Dynamic>;

  Cluster make_cluster(const std::vector<Eigen::MatrixXf>& groups, std::vector<Index> chosen) const;
  /// sum (u . z)^2 for each group of a cluster and each query.
  Scores compute_explained_energies(const Cluster& cluster, const float* signals, Index planes,
                                    const std::vector<Index>& query_indices) const;
  std::vector<std::vector<Index>> assign_queries(const float* signals, Index count,
                                                 Index planes) const;

  Index pixels_, rank_ = 0;
  std::vector<Cluster> clusters_;
  std::vector<Cluster> centroids_;  // whose groups each span the leading atoms of one cluster
};

}  // namespace sparsetomo
