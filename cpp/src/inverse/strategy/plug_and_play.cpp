// Plug-and-play ADMM (Venkatakrishnan, Bouman and Wohlberg 2013), with one Gauss-Newton step each:
//   x <- argmin data(x) + weight |x - z + u|^2 / (2 deviation^2),   z <- D(x + u),   u <- u + x -
//   z.
// The data term is a log-likelihood, so weight 1 suits a denoiser D for noise of that deviation.
#include "inverse/strategy/user_priors.hpp"
#include "optimization/gauss_newton.hpp"
#include "optimization/quadratic_term.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

/// The larger of the ranges of the real and the imaginary part.
float compute_value_range(const Image& image) {
  return std::max({image.real().maxCoeff() - image.real().minCoeff(),
                   image.imag().maxCoeff() - image.imag().minCoeff(), 1e-6f});
}

/// Denoises (map - minimum) / range, and undoes the scaling.
Vector denoise_map(const Denoiser& denoiser, const Vector& map, const Grid& grid, float range,
                   double noise_deviation) {
  const float minimum = map.minCoeff();
  Matrix<double> input(grid.get_row_count(), grid.nx);
  Eigen::VectorXd::Map(input.values.data(), grid.size()) =
      (map.array() - minimum).cast<double>() / range;
  const Matrix<double> output = denoiser.apply(input, noise_deviation);
  require(output.rows == input.rows && output.cols == input.cols &&
              output.values.size() == input.values.size(),
          "denoiser returned ", output.rows, " x ", output.cols, " values, expected ", input.rows,
          " x ", input.cols);
  const auto values = Eigen::ArrayXd::Map(output.values.data(), grid.size());
  require(values.allFinite(), "denoiser returned NaN or infinity");
  require(values.abs().maxCoeff() < 10, "denoiser returned a magnitude of ",
          values.abs().maxCoeff(), " for an image from 0 to 1, expected the scale of its input");
  return minimum + range * values.cast<float>();
}

}  // namespace

void run_plug_and_play(const Problem& problem, const Denoiser& denoiser, InversionState& state) {
  constexpr int kIterationCount = 40, kLinearIterationCount = 8;
  // As a fraction of the image's range.
  constexpr double kNoiseDeviation = 0.05;

  const Grid& grid = problem.grid;
  const Grid user_grid = resize_grid(grid, get_longest_side(grid) / problem.refinement);
  const Resampler downsampler = Resampler::make_area_average(grid, user_grid),
                  upsampler = Resampler::make_area_average(user_grid, grid);
  const BoxConstraints& bounds = *state.data_term.physical_bounds;
  const Vector reference = view_real(problem.reference), is_free = bounds.compute_free_set();
  Vector dual = Vector::Zero(reference.size());
  DiagonalQuadraticTerm coupling(reference, dual);

  GaussNewtonOptions options{.max_iterations = kIterationCount,
                             .stops_on_line_search_failure = false,
                             .progress_stage = "denoising"};
  options.prepare_iteration = [&](int iteration) {
    prepare_data_term(problem, iteration, kIterationCount, state);
    Image image = downsampler.apply(view_complex(Vector(state.x + dual - reference)));
    const float range = compute_value_range(image);
    image.real() = denoise_map(denoiser, image.real(), user_grid, range, kNoiseDeviation);
    if (state.lossy)
      image.imag() = denoise_map(denoiser, image.imag(), user_grid, range, kNoiseDeviation);
    const Vector denoised = reference + view_real(upsampler.apply(image));
    dual = (dual + state.x - denoised).cwiseProduct(is_free);
    const float penalty = problem.settings.get<double>("weight") /
                          std::pow(kNoiseDeviation * range, 2) /
                          std::pow(problem.refinement, grid.get_rank());
    coupling = DiagonalQuadraticTerm(denoised - dual, Vector::Constant(dual.size(), penalty));
  };
  options.is_converged = [&](const IterationSummary&) {
    state.record_residual();
    return false;
  };
  Objective objective{&state.data_term, &coupling};
  ConjugateGradientStep strategy({.linear_solver = {kLinearIterationCount}});
  minimize_gauss_newton(objective, bounds, strategy, options, state.x);
}

}  // namespace sparsetomo
