#include "inverse/strategy/regularized_inversion.hpp"

#include "inverse/objective/born_data_term.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "inverse/strategy/continuation.hpp"
#include "optimization/gauss_newton.hpp"

namespace sparsetomo {
namespace {

/// A method's regularizer with the weight of the current iteration.
class WeightedRegularizer final : public DifferenceRegularizer {
 public:
  WeightedRegularizer(const RegularizedMethod& method, const Grid& grid, Vector center)
      : DifferenceRegularizer(grid, std::move(center)), method_(method), grid_(grid) {}

  void update_majorizer(const Vector& x) override {
    const Vector change = x - get_center();
    method_.set_majorizer(*this, grid_, view_complex(change.isZero(0) ? expected_change : change),
                          weight);
  }

  float weight = 0;
  /// Stands in for an empty change, which has no edges.
  Vector expected_change;

 private:
  const RegularizedMethod& method_;
  const Grid& grid_;
};

class RegularizedInversion {
 public:
  RegularizedInversion(const Problem& problem, const RegularizedMethod& method,
                       FullWaveDataTerm& data_term, std::optional<double> noise, bool lossy)
      : problem_(problem),
        method_(method),
        data_term_(data_term),
        grid_(data_term.get_grid()),
        noise_(noise),
        bounds_(make_image_bounds(problem, grid_, lossy)),
        reference_(view_real(problem.get_reference(grid_))),
        x_(bounds_.project(view_real(problem.get_initial_image(grid_)))),
        regularizer_(method, grid_, reference_) {}

  LossTrial run() {
    const double* weight = problem_.settings.find<double>("weight");
    const int* iterations = problem_.settings.find<int>("iterations");
    const bool is_full_wave = method_.approximation == Approximation::none;
    run_frequency_continuation(problem_, is_full_wave ? 1 : problem_.get_frequency_count(),
                               [&](Index count, bool is_last) {
                                 data_term_.set_frequency_count(count);
                                 // The automatic weight falls with the residual, which makes a safe
                                 // start for a small given one.
                                 if (!is_last || (is_full_wave && weight && !iterations))
                                   run_stage(nullptr, nullptr,
                                             (is_last ? 10 : 5) * method_.step_tolerance);
                               });
    estimate_.choices["iterations"] = run_stage(weight, iterations, method_.step_tolerance);
    if (noise_) estimate_.choices["noise"] = *noise_;
    estimate_.image = average_onto(view_complex(x_), grid_, problem_.grid);
    if (!is_full_wave) return {estimate_};
    return {estimate_, compute_loss_evidence(data_term_, data_term_.evaluate(x_),
                                             view_complex(x_ - reference_))};
  }

 private:
  /// Returns the number of iterations.
  int run_stage(const double* given_weight, const int* given_iterations, double step_tolerance) {
    constexpr double kStalledRatio = 0.95;  // of the squared residual
    double previous_chi_squared = 0;
    GaussNewtonOptions options{.max_iterations = given_iterations ? *given_iterations : 40,
                               .max_step_reductions = 4,
                               .stops_on_line_search_failure = !given_iterations,
                               .progress_stage = method_.name};
    options.prepare_iteration = [&](int) {
      previous_chi_squared = 2 * data_term_.evaluate(x_);
      update_weight(given_weight);
    };
    options.is_converged = [&](const IterationSummary& summary) {
      estimate_.history.push_back(data_term_.compute_relative_residual());
      // Damped steps never settle: once the residual levels off, they fit the noise.
      return !given_iterations &&
             data_term_.get_chi_squared() > kStalledRatio * previous_chi_squared &&
             (method_.damps_steps || !(summary.step_norm > step_tolerance * image_norm_));
    };
    // Twice as many conjugate-gradient iterations gained nothing.
    ConjugateGradientStep strategy(
        {.linear_solver = {6}, .reweighting_count = method_.reweighting_count});
    Objective objective{&data_term_, &regularizer_};
    return minimize_gauss_newton(objective, bounds_, strategy, options, x_).iteration_count;
  }

  void update_weight(const double* given_weight) {
    // The best step along the gradient tells the scale of a first image.
    const Vector gradient =
        data_term_.compute_gradient(x_.size()).cwiseProduct(bounds_.compute_free_set());
    const float curvature = gradient.dot(data_term_.apply_hessian(gradient));
    regularizer_.expected_change =
        curvature > 0 ? -gradient.squaredNorm() / curvature * gradient : gradient;
    image_norm_ = std::max({(x_ - reference_).norm(), regularizer_.expected_change.norm(), 1e-12f});
    const double energy = data_term_.compute_energy();
    const double variance = estimate_error_variance(problem_, data_term_.get_frequency_count(),
                                                    noise_, data_term_.get_chi_squared());
    const double weight =
        given_weight
            ? *given_weight
            : method_.choose_weight(variance / energy, image_norm_ / std::sqrt(grid_.size()));
    estimate_.choices["weight"] = weight;
    regularizer_.weight = weight * energy;
    if (method_.damps_steps) regularizer_.set_center(x_);
  }

  const Problem& problem_;
  const RegularizedMethod& method_;
  FullWaveDataTerm& data_term_;
  Grid grid_;
  std::optional<double> noise_;
  BoxConstraints bounds_;
  Vector reference_, x_;
  WeightedRegularizer regularizer_;
  float image_norm_ = 0;
  Estimate estimate_;
};

}  // namespace

Estimate solve_regularized(const Problem& problem, const RegularizedMethod& method) {
  const std::optional<double> noise = find_noise_level(problem);
  return select_loss_model(problem, [&](bool lossy) {
    const auto run = [&](FullWaveDataTerm&& data_term) {
      return RegularizedInversion(problem, method, data_term, noise, lossy).run();
    };
    if (method.approximation == Approximation::none)
      return run(FullWaveDataTerm(problem, refine_grid(problem.grid, method.refinement), 1));
    return run(BornDataTerm(problem, method.approximation == Approximation::extended_born));
  });
}

std::vector<OptionInfo> make_regularized_options() {
  return {{"weight", OptionType::number, {}, "The weight of the regularizer.", 1e-12, 1e12},
          make_iterations_option(),
          make_noise_option(),
          make_lossy_option()};
}

RegularizedMethod configure_tikhonov(const Problem& problem, std::string_view name,
                                     Approximation approximation) {
  // A region that is small against the wavelength is resolved by near fields.
  const double length = std::min(problem.frequencies.back().wavelength / 4,
                                 get_mean_side(problem.grid) * problem.grid.pixel / 10);
  return {
      .name = name,
      .set_majorizer =
          [length](DifferenceRegularizer& regularizer, const Grid& grid, const Image&,
                   float weight) {
            const float ridge = weight / grid.size();
            regularizer.set_uniform_weights(ridge, ridge * std::pow(length / grid.pixel, 2));
          },
      // A Gaussian prior with the image's own variance. On simulated discs and shapes the error
      // is flat for factors from 6 to 20, and for lengths from 0.2 to 0.5 wavelengths.
      .choose_weight = [](double variance, double size) { return 10 * variance / (size * size); },
      .approximation = approximation};
}

}  // namespace sparsetomo
