#include "inverse/strategy/smooth_component.hpp"

#include <algorithm>

#include "geometry/finite_differences.hpp"
#include "inverse/strategy/irls_continuation.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/gauss_newton.hpp"
#include "regularization/bound_penalty.hpp"
#include "regularization/curvature_regularizer.hpp"
#include "regularization/log_permittivity_term.hpp"
#include "regularization/shared_edge_regularizer.hpp"
#include "regularization/support_regularizer.hpp"

namespace sparsetomo {
namespace {

/// The shortest wavelength in pixels, within the range of the scenes that the constants were tuned
/// on.
float compute_sampling(const Problem& problem, const Grid& grid) {
  return std::clamp(
      problem.frequencies.back().compute_min_wavelength(problem.reference) / grid.pixel, 8.0, 20.0);
}

Eigen::ArrayXf compute_squared_curvature(const Image& image, const Grid& grid) {
  return apply_laplacian(image, get_axes(grid)).cwiseAbs2();
}

Eigen::ArrayXf compute_gradient_modulus(const Image& image, const Grid& grid) {
  Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(image.size());
  for (const GridAxis axis : get_axes(grid)) {
    const Eigen::ArrayXf forward = compute_difference(image, axis).cwiseAbs2();
    sum += forward + shift_pixels(forward, axis, -1);
  }
  return (sum / 2).sqrt();
}

/// The gap between the principal curvatures at a scale of `width` pixels, times its square.
Eigen::ArrayXf compute_ridge_strength(const Eigen::ArrayXf& values, const Grid& grid, float width) {
  const Eigen::ArrayXf blurred =
      Resampler::make_gaussian(grid, width).apply(values.cast<Complex32>()).real();
  const GridAxis x = get_axes(grid)[0], y = get_axes(grid)[1];
  const auto differentiate = [](const Eigen::ArrayXf& f, GridAxis axis) -> Eigen::ArrayXf {
    return shift_pixels(f, axis, 1) - shift_pixels(f, axis, -1);
  };
  const Eigen::ArrayXf difference = apply_laplacian(blurred, {x}) - apply_laplacian(blurred, {y});
  return width * width *
         (difference.square() + differentiate(differentiate(blurred, x), y).square() / 4).sqrt();
}

Eigen::ArrayXf compute_logistic(const Eigen::ArrayXf& log_odds) {
  return (1 + (-log_odds.max(-30.f)).exp()).inverse();
}

}  // namespace

Eigen::ArrayXf estimate_sharpness(const Problem& problem, const InversionState& state) {
  const Grid& grid = state.data_term.get_grid();
  if (grid.get_rank() == 3) return Eigen::ArrayXf::Ones(grid.size());
  Image change = state.get_image() - problem.get_reference(grid);
  change /= std::max(compute_peak(change), 1e-12f);
  const float sampling = compute_sampling(problem, grid);
  const Resampler window = Resampler::make_gaussian(grid, tuning.sharpness_window * sampling);
  const auto compute_log_mean = [&](const Eigen::ArrayXf& values) -> Eigen::ArrayXf {
    return (window.apply(values.cast<Complex32>()).real().array() + 1e-7f).log();
  };
  const Eigen::ArrayXf power = change.cwiseAbs2(), modulus = power.sqrt();
  const Eigen::ArrayXf second = compute_log_mean(power), fourth = compute_log_mean(power.square());
  const Eigen::ArrayXf slope = compute_gradient_modulus(change, grid),
                       crest = apply_maximum_filter(modulus, grid, 2);

  // Each statistic is blind to the object's contrast.
  const Eigen::ArrayXf steepness =
      compute_log_mean(compute_squared_curvature(change, grid).square()) - fourth;
  const Eigen::ArrayXf edge_spread =
      compute_log_mean((apply_maximum_filter(slope, grid, 2) * slope).sqrt() - slope) +
      (fourth - 3 * second) / 2;
  const Eigen::ArrayXf plateau_drop = compute_log_mean(modulus * (crest - modulus)) - second;
  const Eigen::ArrayXf crest_slope =
      compute_log_mean(modulus *
                       compute_gradient_modulus(crest.cast<Complex32>(), grid).min(modulus / 10)) -
      second;
  const Eigen::ArrayXf ridge_strength =
      compute_log_mean(modulus *
                       compute_ridge_strength(modulus, grid, tuning.ridge_width * sampling)) -
      second;

  const Eigen::ArrayXf has_edges =
      compute_logistic(tuning.steepness_gain * steepness - tuning.edge_spread_gain * edge_spread -
                       tuning.plateau_drop_gain * plateau_drop - tuning.edge_threshold);
  // The data do not determine the profile of a ridge that is thinner than they resolve.
  const Eigen::ArrayXf is_resolved =
      compute_logistic(-tuning.ridge_gain * ridge_strength - tuning.crest_slope_gain * crest_slope -
                       tuning.sampling_gain * std::log(sampling / 12) - tuning.ridge_threshold);
  return has_edges * is_resolved;
}

float average_sharpness(const Eigen::ArrayXf& sharpness, const Image& change, const PixelMask& mask,
                        const Grid& grid) {
  const Eigen::ArrayXf weights = mask.select(compute_squared_curvature(change, grid), 0) + 1e-30f;
  return (weights * sharpness).sum() / weights.sum();
}

Image fit_smooth_component(const Problem& problem, InversionState state) {
  const Grid grid = state.data_term.get_grid();
  const Vector center = view_real(problem.get_reference(grid));
  const BoxConstraints& bounds = *state.data_term.physical_bounds;
  // Lengths follow the wavelength, and weights the number of independent values per pixel.
  const float sampling = compute_sampling(problem, grid);
  const float density = std::pow(12 / std::max(sampling, 12.f), grid.get_rank());
  IrlsState irls{.smoothing_epsilon = tuning.smooth_epsilon,
                 .weight = density * float(problem.settings.get<double>("weight")),
                 .is_complex = state.lossy};
  CurvatureRegularizer curvature(grid, LogPermittivityTerm::transform_image(center), irls,
                                 tuning.curvature_weight, tuning.curvature_window * sampling);
  SupportRegularizer support(grid, center, bounds, irls, tuning.support_weight);
  SharedEdgeRegularizer shared_edges(grid, center, irls, tuning.shared_edge_weight,
                                     tuning.shared_edge_min_ratio);
  BoundPenalty bound_penalty(bounds, irls, tuning.bound_penalty_weight);
  LogPermittivityTerm log_curvature(curvature);
  Objective objective{&state.data_term, &log_curvature, &support, &shared_edges, &bound_penalty};

  const Image blurred = Resampler::make_gaussian(grid, tuning.smooth_initial_blur * sampling)
                            .apply(view_complex(state.x - center));
  state.x = bounds.project(center + view_real(blurred));
  irls.peak = std::max(compute_peak(blurred), 1e-6f);
  ConjugateGradientStep strategy(
      {.linear_solver = {int(tuning.linear_iterations), tuning.linear_tolerance}});
  GaussNewtonOptions options{.max_iterations = int(tuning.smooth_iterations),
                             .progress_stage = "smoothing"};
  // The first residual is that of the blurring, and says nothing of the noise.
  options.prepare_iteration = [&](int iteration) {
    if (iteration > 0) update_inverse_variances(problem, tuning.final_noise_floor, state);
  };
  minimize_gauss_newton(objective, bounds.remove_inequalities(), strategy, options, state.x);
  return view_complex(bounds.project(state.x));
}

}  // namespace sparsetomo
