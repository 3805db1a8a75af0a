// A greedy search for the few homogeneous bodies, metal or dielectric, that explain the data.
#pragma once

#include "inverse/strategy/metal_disc_matching.hpp"

namespace sparsetomo {

class MetalPursuit {
 public:
  /// `problem` must outlive it.
  explicit MetalPursuit(const Problem& problem);

  /// A test of about one fit iteration's cost: whether a metal disc explains a part of the data
  /// that is comparable to the best dielectric disc's.
  bool is_metal_plausible() const;
  /// The bodies, if any is metal. Each conductor fits better than the dielectrics tried in its
  /// place.
  std::optional<OutlineFit> find_bodies();
  /// Fits `scene` again at full resolution, to the data less `offsets`, which has a matrix of all
  /// readings for each frequency of the problem or else is empty.
  OutlineFit refine_bodies(OutlineScene scene, double bending_weight,
                           std::span<const Eigen::MatrixXcf> offsets = {});

 private:
  const OutlineData& get_data(Index frequency);
  OutlineFit fit_scene(OutlineScene scene, int max_iterations = 6) const;
  OutlineFit fit_with_best_disc(const OutlineScene& scene,
                                const std::array<DiscMatch, 2>& matches) const;
  bool is_significant(const OutlineFit& larger, const OutlineFit& smaller) const;
  /// The logarithm of the residual, plus the costs of the bodies for each value in the data.
  double compute_score(const OutlineFit& fit) const;
  void keep_better_fit(OutlineFit& best, OutlineFit other) const;
  bool may_have_metal(const OutlineScene& scene) const;
  OutlineFit continue_in_frequency(OutlineScene scene, double bending_weight);
  void search_cavities(OutlineFit& best);
  void add_bodies(OutlineFit& fit) const;
  /// Removes a body, splits it or changes its material, where that fits better.
  void revise_body(Index index, OutlineFit& fit) const;

  const Problem& problem_;
  std::map<Index, OutlineData> data_;  // by index in the problem
  /// Indices of frequencies that are not near duplicates of another, ascending.
  std::vector<Index> distinct_;
  /// Ascending. The discs are matched at the last.
  std::vector<const OutlineData*> search_data_;
  OutlineFit empty_fit_;
  std::optional<DiscMatcher> matcher_;
  std::array<DiscMatch, 2> first_matches_;
};

bool has_metal(const OutlineScene& scene);

}  // namespace sparsetomo
