#include "inverse/strategy/initial_guess_search.hpp"

#include <algorithm>
#include <utility>

#include "geometry/finite_differences.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "inverse/strategy/continuation.hpp"
#include "inverse/strategy/homogeneous_search.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/gauss_newton.hpp"

namespace sparsetomo {
namespace {

constexpr double kMinInitialBandwidth = 1.3;  // the ratio of the first stage's frequencies
constexpr double kMaxResidualGrowth = 1.3;    // from the first stage to any later one
constexpr int kContinuationIterations = 5;
constexpr ContractionOptions kShortContraction{2, 10, 8}, kLongContraction{1.5, 60, 12};

/// The total variation of the complex refractive index, with lengths in wavelengths.
double compute_index_variation(const Image& image, const Grid& grid,
                               const FrequencyData& frequency) {
  const Eigen::ArrayXcf index = (1 + frequency.contrast_map.apply(image).array()).sqrt();
  Eigen::ArrayXf squared_gradient = Eigen::ArrayXf::Zero(grid.size());
  for (const GridAxis axis : get_axes(grid))
    squared_gradient += compute_difference(index, axis).abs2();
  return squared_gradient.sqrt().sum() *
         std::pow(grid.pixel / frequency.wavelength, grid.get_rank() - 1);
}

}  // namespace

InitialGuessSearch::InitialGuessSearch(const Problem& problem, const Grid& grid)
    : problem_(problem),
      grid_(grid),
      reference_(problem.get_reference(grid)),
      start_(problem.get_initial_image(grid)),
      lossy_(is_initially_lossy(problem)),
      can_restart_(!problem.has_reference() && HomogeneousSearch(problem, grid).is_affordable()) {
  const FrequencyData& lowest = problem.frequencies.front();
  const double extent = get_extent(grid) / lowest.compute_min_wavelength(reference_);
  initial_frequency_count_ = count_frequencies_within(
      problem, std::max(kMinInitialBandwidth, tuning.max_convex_extent / extent));
  const InversionState probe = make_state(reference_, 1, lossy_);
  noise_ = problem.settings.get_or(
      "noise",
      estimate_noise(lowest, probe.data_term.get_block(0).linearization.get_model()).value_or(0));
}

bool InitialGuessSearch::is_strong(const InversionState& state) const {
  return problem_.frequencies.front().compute_phase_delay(state.get_image() - reference_, grid_) >
         tuning.strong_phase_delay;
}

bool InitialGuessSearch::is_within_noise(const InversionState& state) const {
  return state.get_residual() <=
         std::max<double>(tuning.search_noise_margin * noise_ / tuning.search_stall_ratio,
                          2 * tuning.search_min_residual);
}

// A local minimum can come close to the data, but only by being a strong scatterer.
bool InitialGuessSearch::is_within_model_error(const InversionState& state) const {
  return is_within_noise(state) ||
         (state.get_residual() <= tuning.max_model_error && !is_strong(state));
}

bool InitialGuessSearch::is_better(const InversionState& candidate,
                                   const InversionState& best) const {
  const auto compute_score = [&](const InversionState& state) {
    const double variation = compute_index_variation(
        state.get_image() - reference_, state.data_term.get_grid(), problem_.frequencies.front());
    // The ratio of unexplained to explained data keeps an empty image from winning.
    const double squared_residual = std::pow(state.get_residual(), 2);
    const double misfit = std::sqrt(squared_residual / std::max(1 - squared_residual, 1e-6));
    return misfit * std::pow(1 + variation, tuning.complexity_exponent) /
           (state.lossy ? tuning.search_improvement_ratio : 1);
  };
  return compute_score(candidate) < tuning.search_improvement_ratio * compute_score(best);
}

void InitialGuessSearch::keep_better(InversionState candidate, InversionState& best) const {
  if (is_better(candidate, best)) best = std::move(candidate);
}

// Without a limit on permittivity, a thin and very dense shell imitates any reflecting object.
BoxConstraints InitialGuessSearch::make_bounds(bool lossy) const {
  BoxConstraints bounds = make_image_bounds(problem_, grid_, lossy);
  const float limit = compute_max_search_value(problem_, grid_) +
                      std::max({0.f, start_.real().maxCoeff(), reference_.real().maxCoeff()});
  auto upper = view_complex(bounds.upper);
  upper.real() = upper.real().cwiseMin(limit);
  return bounds;
}

InversionState InitialGuessSearch::make_state(const Image& image, Index frequency_count,
                                              bool lossy) const {
  InversionState state{make_bounds(lossy).project(view_real(image)),
                       FullWaveDataTerm(problem_, grid_, frequency_count), lossy};
  state.data_term.pixels_per_wavelength = tuning.search_pixels_per_wavelength;
  state.data_term.field_tolerance = tuning.search_field_tolerance;
  state.record_residual();
  return state;
}

// Projected Gauss-Newton, regularized by stopping each linear solve early.
void InitialGuessSearch::reduce_residual(InversionState& state, double target_residual,
                                         int linear_iterations, int max_iterations) const {
  if (state.get_residual() <= target_residual) return;
  // The root of the diagonal: without it the steps pile up near the antennas, and with all of it
  // they amplify noise where the data see least.
  ConjugateGradientStep strategy({.preconditioner_exponent = 0.5f});
  GaussNewtonOptions options{.max_iterations = max_iterations};
  options.prepare_iteration = [&](int iteration) {
    strategy.options.linear_solver.max_iterations = linear_iterations + iteration;
  };
  options.is_converged = [&](const IterationSummary&) {
    const double previous = state.get_residual();
    state.record_residual();
    return state.get_residual() <= target_residual ||
           state.get_residual() > tuning.search_stall_ratio * previous;
  };
  minimize_gauss_newton(state.data_term, make_bounds(state.lossy), strategy, options, state.x);
}

// Without loss first, where the problem leaves that open.
InversionState InitialGuessSearch::fit_lowest_frequencies(const Image& image) const {
  const double target = std::min(tuning.search_noise_margin * noise_, std::lerp(noise_, 1.0, 0.1));
  const auto fit_image = [&](bool lossy) {
    InversionState state = make_state(image, initial_frequency_count_, lossy);
    reduce_residual(state, std::max<double>(target, tuning.search_min_residual), 2,
                    tuning.search_max_iterations);
    return state;
  };
  InversionState best = fit_image(lossy_);
  if (!lossy_ && !problem_.settings.find<bool>("lossy") && !is_within_noise(best))
    keep_better(fit_image(true), best);
  return best;
}

InversionState InitialGuessSearch::add_higher_frequencies(InversionState state) const {
  const double initial_residual = state.get_residual();
  run_frequency_continuation(problem_, initial_frequency_count_, [&](Index count, bool) {
    if (count == initial_frequency_count_) return;
    state.data_term.set_frequency_count(count);
    state.record_residual();
    reduce_residual(state, kMaxResidualGrowth * initial_residual, kContinuationIterations,
                    kContinuationIterations);
  });
  return state;
}

std::optional<InversionState> InitialGuessSearch::find_warm_start() const {
  if (!problem_.start) return {};
  InversionState state = make_state(start_, problem_.get_frequency_count(), lossy_);
  if (state.get_residual() > tuning.max_warm_start_residual) return {};
  reduce_residual(state, tuning.restart_noise_margin * noise_, 4, 2);
  return state;
}

void InitialGuessSearch::try_contraction(const ContractionOptions& options,
                                         InversionState& best) const {
  keep_better(fit_lowest_frequencies(solve_contraction_equation(problem_, grid_, lossy_, options)),
              best);
}

InversionState InitialGuessSearch::search_candidates() const {
  InversionState best = fit_lowest_frequencies(start_);
  if (problem_.start && !is_within_noise(best))
    keep_better(fit_lowest_frequencies(reference_), best);
  if (!is_within_model_error(best)) try_contraction(kShortContraction, best);
  const auto exceeds_model_error = [&] {
    return !is_within_noise(best) && best.get_residual() > tuning.max_model_error;
  };
  if (exceeds_model_error() && best.get_residual() < tuning.max_physical_residual)
    try_contraction(kLongContraction, best);
  const bool fits_lowest_frequencies = is_within_model_error(best);
  best = add_higher_frequencies(std::move(best));
  if (fits_lowest_frequencies && !exceeds_model_error()) return best;
  if (auto restarted = restart_from_homogeneous_support(best))
    keep_better(std::move(*restarted), best);
  return best;
}

bool InitialGuessSearch::is_suspected_local_minimum(const InversionState& state) const {
  const double residual = state.data_term.get_block(0).residual.norm() /
                          std::sqrt(problem_.frequencies.front().compute_energy());
  return residual >
             std::max<double>(tuning.restart_noise_margin * noise_, tuning.search_min_residual) &&
         !problem_.has_reference() && is_strong(state);
}

std::optional<InversionState> InitialGuessSearch::restart_from_homogeneous_support(
    const InversionState& state) const {
  if (!std::exchange(can_restart_, false)) return {};
  const HomogeneousSearch search(problem_, grid_);
  std::optional<InversionState> best;
  // Returns whether the best state is good enough.
  const auto try_support = [&](const PixelMask& support) {
    if (const std::optional<Image> image = search.fit_objects(support, state.get_residual())) {
      InversionState candidate = add_higher_frequencies(fit_lowest_frequencies(*image));
      if (!best || is_better(candidate, *best)) best = std::move(candidate);
    }
    return best && is_within_model_error(*best);
  };
  const PixelMask sampled = search.estimate_support(state.data_term);
  if (try_support(sampled)) return best;
  // A residual that the first restart does not lower is model error, if it is small enough for
  // that.
  if (state.get_residual() <= tuning.max_model_error && !(best && is_better(*best, state)))
    return best;
  const PixelMask shadow = search.fit_absorber(sampled);
  if (try_support(search.remove_core(shadow)) || try_support(shadow) || !best) return best;
  if (!try_support(search.remove_core(sampled)))
    try_support(search.threshold_image(best->get_image()));
  return best;
}

}  // namespace sparsetomo
