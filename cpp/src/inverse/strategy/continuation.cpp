#include "inverse/strategy/continuation.hpp"

#include <algorithm>

#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/strategy/tuning.hpp"

namespace sparsetomo {

Index count_frequencies_within(const Problem& problem, double ratio) {
  const double highest = (1 + 1e-6) * ratio * problem.frequencies.front().frequency;
  Index count = 1;
  while (count < problem.get_frequency_count() && problem.frequencies[count].frequency <= highest)
    ++count;
  return count;
}

void run_frequency_continuation(const Problem& problem, Index first_count,
                                const std::function<void(Index count, bool is_last)>& run_stage) {
  const std::vector<FrequencyData>& frequencies = problem.frequencies;
  for (Index count = first_count;;) {
    run_stage(count, count == problem.get_frequency_count());
    if (count == problem.get_frequency_count()) return;
    // The nearest frequency, so that a coarse sweep takes no more stages than a dense one.
    const double target = tuning.max_frequency_ratio * frequencies[count - 1].frequency;
    const auto compute_distance = [&](Index index) {
      return std::abs(std::log(frequencies[index].frequency / target));
    };
    do ++count;
    while (count < problem.get_frequency_count() &&
           compute_distance(count) <= compute_distance(count - 1));
  }
}

std::vector<Grid> build_grid_hierarchy(const Problem& problem) {
  const double wavelength = problem.frequencies.back().compute_min_wavelength(problem.reference);
  const double longest = get_longest_side(problem.grid);
  const double coarsest = std::max<double>(
      problem.grid.get_rank() == 3 ? tuning.volume_min_image_pixel_count
                                   : tuning.min_image_pixel_count,
      choose_pixel_count(get_extent(problem.grid), wavelength, tuning.image_pixels_per_wavelength));
  const int level_count = std::lround(std::log2(longest / coarsest));
  std::vector<Grid> hierarchy;
  for (int level = 0; level < level_count; ++level)
    hierarchy.push_back(resize_grid(
        problem.grid,
        std::lround(coarsest * std::pow(longest / coarsest, double(level) / level_count))));
  hierarchy.push_back(problem.grid);
  return hierarchy;
}

Image make_loss_direction(const Image& change) {
  // The constant lets an object that only absorbs be found too.
  const float offset = 0.02f * change.real().cwiseAbs().maxCoeff() + 1e-6f;
  return change.unaryExpr([=](Complex32 x) { return Complex32(0, std::abs(x.real()) + offset); });
}

double compute_loss_evidence(const ObjectiveTerm& term, double cost, const Image& change) {
  const Vector direction = view_real(make_loss_direction(change));
  const double slope = std::min(0.f, direction.dot(term.compute_gradient(direction.size())));
  return slope * slope / direction.dot(term.apply_hessian(direction)) / (2 * cost);
}

Estimate select_loss_model(const Problem& problem,
                           const std::function<LossTrial(bool lossy)>& solve) {
  // Lossless simulated scenes stay below a quarter of this.
  constexpr double kMinEvidence = 0.02;
  // Twice the unknowns fit the noise a few percent better too.
  constexpr double kMaxResidualRatio = 0.95;
  bool lossy = is_initially_lossy(problem);
  LossTrial result = solve(lossy);
  if (!problem.settings.find<bool>("lossy") && !lossy && result.loss_evidence > kMinEvidence) {
    LossTrial second = solve(true);
    lossy = second.estimate.history.back() < kMaxResidualRatio * result.estimate.history.back();
    if (lossy) result = std::move(second);
  }
  result.estimate.choices["lossy"] = lossy;
  return std::move(result.estimate);
}

}  // namespace sparsetomo
