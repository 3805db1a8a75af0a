// The search for a blurred image in the basin of the global minimum.
#pragma once

#include "inverse/strategy/contraction.hpp"
#include "inverse/strategy/inversion_state.hpp"

namespace sparsetomo {

/// Each state that it returns has all frequencies active.
class InitialGuessSearch {
 public:
  InitialGuessSearch(const Problem& problem, const Grid& grid);

  /// The user's initial guess, if it explains the data nearly as it is.
  std::optional<InversionState> find_warm_start() const;
  /// Tries the cheapest candidate first, and the next only while the residual stays well above the
  /// noise. It does so on the lowest frequencies, and then continues through the others.
  InversionState search_candidates() const;
  /// Whether `state` is a strong scatterer that leaves more than the noise.
  bool is_suspected_local_minimum(const InversionState& state) const;
  /// The best state that starts from homogeneous objects, if any comes near the residual of
  /// `state`. The search runs once, so this returns nothing if `search_candidates` needed it.
  std::optional<InversionState> restart_from_homogeneous_support(const InversionState& state) const;
  /// Whether `candidate` has a clearly lower product of residual and complexity than `best`. Both
  /// must have the same frequencies.
  bool is_better(const InversionState& candidate, const InversionState& best) const;

 private:
  InversionState make_state(const Image& image, Index frequency_count, bool lossy) const;
  BoxConstraints make_bounds(bool lossy) const;
  void reduce_residual(InversionState& state, double target_residual, int linear_iterations,
                       int max_iterations) const;
  InversionState fit_lowest_frequencies(const Image& image) const;
  InversionState add_higher_frequencies(InversionState state) const;
  void keep_better(InversionState candidate, InversionState& best) const;
  void try_contraction(const ContractionOptions& options, InversionState& best) const;
  bool is_within_noise(const InversionState& state) const;
  bool is_within_model_error(const InversionState& state) const;
  bool is_strong(const InversionState& state) const;

  const Problem& problem_;
  Grid grid_;
  Image reference_, start_;
  bool lossy_;
  mutable bool can_restart_;
  Index initial_frequency_count_;
  double noise_;  // 0 if it cannot be estimated
};

}  // namespace sparsetomo
