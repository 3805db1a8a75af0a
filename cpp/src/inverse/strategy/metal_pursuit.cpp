#include "inverse/strategy/metal_pursuit.hpp"

#include <algorithm>

#include "inverse/statistics/noise_model.hpp"
#include "inverse/strategy/metal_restarts.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// Wavelengths across the region, at the frequency where discs are matched.
constexpr double kMaxSearchExtent = 3;
// Between the frequencies of the search, and between those of the final fit.
constexpr double kSearchFrequencyRatio = 1.9, kDistinctFrequencyRatio = 1.15;
constexpr Index kMaxSearchFrequencyCount = 3;
constexpr Index kMaxBodyCount = 8, kMaxBodyCountWithoutMetal = 3;
// Above this residual, bodies are missing and opaque materials cannot be told apart.
constexpr double kMaxDecidingResidual = 0.4;
// In the units of the negative log-likelihood.
constexpr double kBodyCost = 8;
// A body has to lower the residual to this fraction.
constexpr double kSignificantResidualRatio = 0.9;
// A body with a higher bending cost may be several, or be displaced by a neighbour.
constexpr double kMaxRoundBendingCost = 4;

OutlineScene remove_body(OutlineScene scene, Index index) {
  scene.erase(scene.begin() + index);
  return scene;
}

double sum_bending_costs(const OutlineScene& scene) {
  double sum = 0;
  for (const OutlineBody& body : scene) sum += compute_bending_cost(body.outline);
  return sum;
}

/// Whether only noise is left.
bool is_explained(const OutlineFit& fit) {
  constexpr double kMaxNoise = 0.2, kMaxInflation = 1.3, kNegligibleResidual = 0.015;
  return fit.residual < kNegligibleResidual ||
         (fit.residual < kMaxNoise &&
          estimate_variance_inflation(fit.residuals.back()) < kMaxInflation);
}

/// Whether a body is metal, or reflects so well that model error or a missing body could hide the
/// difference.
bool is_opaque(const Problem& problem, const OutlineBody& body) {
  constexpr float kRangeFraction = 0.11f;
  const Complex32 upper = get_dielectric_range(problem).second;
  return body.is_metal() || body.value->imag() > kRangeFraction * upper.imag() ||
         body.value->real() > kRangeFraction * std::max(upper.real(), upper.imag() / 2);
}

}  // namespace

// The value of an opaque dielectric can fit a part of any model error, and so has a penalty in
// proportion to that error.
double MetalPursuit::compute_score(const OutlineFit& fit) const {
  constexpr double kOpaquePenalty = 0.15;
  double score = std::log(fit.residual);
  for (const OutlineBody& body : fit.scene) {
    score += (kBodyCost + compute_bending_cost(body.outline)) / fit.max_sample_count;
    if (!body.is_metal() && is_opaque(problem_, body))
      score += kOpaquePenalty * (1 - fit.sample_count / fit.max_sample_count);
  }
  return score;
}

void MetalPursuit::keep_better_fit(OutlineFit& best, OutlineFit other) const {
  if (compute_score(other) < compute_score(best)) best = std::move(other);
}

bool MetalPursuit::may_have_metal(const OutlineScene& scene) const {
  return std::ranges::any_of(scene,
                             [&](const OutlineBody& body) { return is_opaque(problem_, body); });
}

bool has_metal(const OutlineScene& scene) {
  return std::ranges::any_of(scene, &OutlineBody::is_metal);
}

MetalPursuit::MetalPursuit(const Problem& problem) : problem_(problem) {
  std::map<const OperatorCache*, double> previous;
  for (Index i = problem.get_frequency_count() - 1; i >= 0; --i) {
    const FrequencyData& frequency = problem.frequencies[i];
    double& above = previous.try_emplace(frequency.operators, INFINITY).first->second;
    if (kDistinctFrequencyRatio * frequency.frequency > above && i > 0) continue;
    above = frequency.frequency;
    distinct_.insert(distinct_.begin(), i);
  }
  double previous_frequency = INFINITY;
  for (Index count = 0; const Index i : distinct_ | std::views::reverse) {
    const FrequencyData& frequency = problem.frequencies[i];
    // Several scans may share a frequency.
    if (frequency.frequency != previous_frequency) {
      const bool is_usable =
          count == 0 ? frequency.frequency == problem.frequencies[0].frequency ||
                           get_extent(problem.grid) <= kMaxSearchExtent * frequency.wavelength
                     : kSearchFrequencyRatio * frequency.frequency <= previous_frequency;
      if (!is_usable || ++count > kMaxSearchFrequencyCount) continue;
    }
    previous_frequency = frequency.frequency;
    search_data_.insert(search_data_.begin(), &get_data(i));
  }
  const OutlineData& data = *search_data_.back();
  empty_fit_ = {{}, {data.data.cwiseProduct(data.weights)}, 1};
  first_matches_ = matcher_.emplace(problem, data).match_discs(empty_fit_.residuals.back(), {});
}

const OutlineData& MetalPursuit::get_data(Index frequency) {
  return data_.try_emplace(frequency, problem_.frequencies[frequency], problem_.grid, true)
      .first->second;
}

bool MetalPursuit::is_metal_plausible() const {
  const auto& [metal, dielectric] = first_matches_;
  constexpr double kMinGain = 0.08, kMinGainRatio = 0.3;
  return metal.gain > std::max(kMinGain, kMinGainRatio * dielectric.gain);
}

OutlineFit MetalPursuit::fit_scene(OutlineScene scene, int max_iterations) const {
  if (scene.empty()) return empty_fit_;
  // Stiff outlines do not grow toward the bodies that are still missing.
  return fit_outlines(problem_, search_data_, std::move(scene),
                      {.max_iterations = max_iterations, .tolerance = 0.03, .bending_weight = 3});
}

OutlineFit MetalPursuit::fit_with_best_disc(const OutlineScene& scene,
                                            const std::array<DiscMatch, 2>& matches) const {
  constexpr double kMinGain = 0.02;
  OutlineFit best;
  for (const DiscMatch& match : matches) {
    if (match.gain < std::max(kMinGain, 0.5 * std::max(matches[0].gain, matches[1].gain))) continue;
    const bool is_metal_undisputed = std::isfinite(best.residual) &&
                                     (best.residual > kMaxDecidingResidual || is_explained(best));
    if (is_metal_undisputed && is_opaque(problem_, match.body)) continue;
    OutlineScene larger = scene;
    larger.push_back(match.body);
    keep_better_fit(best, fit_scene(std::move(larger)));
  }
  return best;
}

// With few readings, the parameters of a body also fit a noticeable part of the noise.
bool MetalPursuit::is_significant(const OutlineFit& larger, const OutlineFit& smaller) const {
  return larger.residual <
         smaller.residual * std::min(kSignificantResidualRatio,
                                     std::exp(-4 * kBodyCost / larger.max_sample_count));
}

void MetalPursuit::add_bodies(OutlineFit& fit) const {
  while (!is_explained(fit) &&
         std::ssize(fit.scene) <
             (has_metal(fit.scene) ? kMaxBodyCount : kMaxBodyCountWithoutMetal)) {
    OutlineFit larger = fit_with_best_disc(
        fit.scene, fit.scene.empty() ? first_matches_
                                     : matcher_->match_discs(fit.residuals.back(), fit.scene));
    // Each of many similar bodies explains only its own part of the data.
    const bool is_early = fit.residual > 0.6 && larger.residual < 0.96 * fit.residual;
    if (!is_early && !is_significant(larger, fit)) return;
    fit = std::move(larger);
  }
}

void MetalPursuit::revise_body(Index index, OutlineFit& fit) const {
  const OutlineBody body = fit.scene[index];
  const OutlineFit others = fit_scene(remove_body(fit.scene, index), 0);
  if (others.residual < 2 * fit.residual) {
    // In TM a narrow gap hardly shows, so a neighbour may fit as well by bridging it.
    OutlineFit smaller = fit_scene(others.scene);
    const bool is_bridged =
        body.is_metal() && is_explained(fit) &&
        sum_bending_costs(smaller.scene) > sum_bending_costs(others.scene) + kMaxRoundBendingCost;
    if (is_bridged ? compute_score(smaller) < compute_score(fit) : !is_significant(fit, smaller)) {
      fit = std::move(smaller);
      return;
    }
  }
  if (is_explained(fit) && !is_opaque(problem_, body)) return;
  const auto fit_with = [&](const OutlineScene& bodies) {
    OutlineScene scene = others.scene;
    scene.insert(scene.begin() + index, bodies.begin(), bodies.end());
    return fit_scene(std::move(scene));
  };
  OutlineBody flipped{body.outline};
  if (body.is_metal()) flipped.value = 0.5f * get_dielectric_range(problem_).second;
  keep_better_fit(fit, fit_with({flipped}));

  const bool is_bent = compute_bending_cost(body.outline) > kMaxRoundBendingCost;
  if (others.residuals.empty()) return;
  const auto matches = others.scene.empty()
                           ? first_matches_
                           : matcher_->match_discs(others.residuals.back(), others.scene);
  for (const DiscMatch& match : matches) {
    const bool is_rival = body.is_metal() && !is_opaque(problem_, match.body);
    const bool is_restart = !others.scene.empty() && (is_bent || !is_explained(fit));
    if (match.gain > 0 && (is_rival || is_restart)) keep_better_fit(fit, fit_with({match.body}));
  }
  for (const int count : {2, 3}) {
    const OutlineBody& whole = fit.scene[index];
    if (!whole.is_metal() ||
        (is_explained(fit) && compute_bending_cost(whole.outline) < kMaxRoundBendingCost))
      return;
    OutlineFit split = fit_with(split_body(whole, count));
    if (std::isfinite(split.residual) && split.residual > fit.residual && count == 2)
      add_bodies(split);
    if (is_explained(split) ? compute_score(split) < compute_score(fit)
                            : is_significant(split, fit)) {
      fit = std::move(split);
      return;
    }
  }
}

std::optional<OutlineFit> MetalPursuit::find_bodies() {
  constexpr int kMaxRoundCount = 3;
  OutlineFit fit = empty_fit_;
  for (int round = 0; round < kMaxRoundCount; ++round) {
    report_progress("searching for metal", round, kMaxRoundCount);
    add_bodies(fit);
    if (!may_have_metal(fit.scene)) break;
    if (!is_explained(fit)) keep_better_fit(fit, fit_scene(fit.scene));
    const OutlineFit grown = fit;
    for (Index index = std::ssize(fit.scene) - 1; index >= 0; --index) revise_body(index, fit);
    if (!has_metal(fit.scene) ||
        (!is_significant(fit, grown) && fit.scene.size() == grown.scene.size()))
      break;
  }
  report_progress("searching for metal", kMaxRoundCount, kMaxRoundCount);
  if (!has_metal(fit.scene)) return {};

  fit = continue_in_frequency(fit.scene, 1);
  if (!std::isfinite(fit.residual)) return {};
  search_cavities(fit);
  return fit;
}

// The depth of a cavity has a local minimum at every half wavelength.
void MetalPursuit::search_cavities(OutlineFit& best) {
  constexpr double kCavityBendingWeight = 0.1;
  for (Index index = 0; index < std::ssize(best.scene); ++index) {
    const OutlineScene scene = best.scene;
    for (const double depth : {0.85, 0.55}) {
      if (!scene[index].is_metal() || is_explained(best)) break;
      const std::optional<Contour> outline = deepen_cavity(scene[index].outline, depth);
      if (!outline) break;
      OutlineScene hollow = scene;
      hollow[index].outline = *outline;
      OutlineFit other = continue_in_frequency(std::move(hollow), kCavityBendingWeight);
      if (!is_significant(other, best)) continue;
      best = std::move(other);
      break;
    }
  }
}

OutlineFit MetalPursuit::continue_in_frequency(OutlineScene scene, double bending_weight) {
  constexpr Index kStageFrequencyCount = 3;
  const double searched = search_data_.back()->frequency->frequency;
  std::vector<const OutlineData*> data;
  for (const Index i : distinct_) {
    data.push_back(&get_data(i));
    if (problem_.frequencies[i].frequency < searched || i == distinct_.back()) continue;
    scene = fit_outlines(problem_,
                         std::span(data).last(std::min(std::ssize(data), kStageFrequencyCount)),
                         std::move(scene), {.bending_weight = bending_weight})
                .scene;
  }
  return refine_bodies(std::move(scene), bending_weight);
}

OutlineFit MetalPursuit::refine_bodies(OutlineScene scene, double bending_weight,
                                       std::span<const Eigen::MatrixXcf> offsets) {
  std::vector<const OutlineData*> data;
  for (const Index i : distinct_) {
    data.push_back(&get_data(i));
    OutlineData& one = data_.at(i);
    if (!offsets.empty()) one.data = one.select_readings(problem_.frequencies[i].data - offsets[i]);
  }
  return fit_outlines(problem_, data, std::move(scene),
                      {.max_iterations = 10,
                       .tolerance = 0.003,
                       .orders_per_wavelength = 2,
                       .bending_weight = bending_weight});
}

}  // namespace sparsetomo
