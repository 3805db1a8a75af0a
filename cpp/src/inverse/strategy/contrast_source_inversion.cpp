#include "inverse/strategy/contrast_source_inversion.hpp"

#include <algorithm>

#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "inverse/strategy/continuation.hpp"
#include "inverse/strategy/regularized_inversion.hpp"
#include "optimization/conjugate_gradients.hpp"
#include "physics/green_kernel.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

class ContrastSourceIteration {
 public:
  ContrastSourceIteration(const Problem& problem, const ContrastSourceMethod& method, bool lossy)
      : problem_(problem),
        method_(method),
        bounds_(make_image_bounds(problem, problem.grid, lossy)),
        image_(project_image(bounds_, problem.get_initial_image(problem.grid))) {}

  /// Adds the frequencies up to `count`, with the sources of the image so far.
  void set_frequency_count(Index count) {
    const Index first = std::ssize(terms_);
    const bool has_image = first > 0 || problem_.start || problem_.has_reference();
    terms_.resize(count);
    parallel_for(count - first, [&](Index i) {
      terms_[first + i].emplace(problem_, problem_.frequencies[first + i], method_.model,
                                has_image ? std::optional(image_) : std::nullopt);
      terms_[first + i]->set_image(image_);
    });
    previous_rho_ = 0;
    min_cost_ = count;
    update_image();
    min_cost_ = get_cost();
  }

  void run_iteration() {
    // The fraction of the curvature that a line search keeps, since the bounds may stop the image.
    constexpr double kMinCurvatureFraction = 0.1;
    const Index count = std::ssize(terms_);
    std::vector<ContrastSourceTerm::GradientProducts> products(count);
    parallel_for(count, [&](Index i) { products[i] = terms_[i]->update_gradient(); });
    ContrastSourceTerm::GradientProducts sum;
    for (const auto& part : products) sum = {sum.rho + part.rho, sum.overlap + part.overlap};
    // Polak and Ribiere's rule, which restarts by itself when progress stalls.
    const double beta =
        previous_rho_ > 0 ? std::max(0.0, sum.rho - sum.overlap) / previous_rho_ : 0;
    previous_rho_ = sum.rho;

    std::vector<ContrastSourceTerm::LineModel> lines(count);
    parallel_for(count, [&](Index i) { lines[i] = terms_[i]->update_direction(beta); });
    ContrastSourceTerm::LineModel& line = lines[0];
    for (Index i = 1; i < count; ++i) {
      line.slope += lines[i].slope;
      line.curvature += lines[i].curvature;
      line.image_gradient_change += lines[i].image_gradient_change;
    }
    // The image follows the sources, which flattens the cost along the line. Allowing for that
    // makes this a true conjugate-gradient method on the sources alone.
    const Vector gradient_change = view_real(line.image_gradient_change);
    const double curvature =
        std::max(line.curvature - gradient_change.dot(solve_image_step(gradient_change)),
                 kMinCurvatureFraction * line.curvature);
    parallel_for(
        count, [&](Index i) { terms_[i]->apply_step(curvature > 0 ? line.slope / curvature : 0); });
    update_image();
  }

  const Image& get_image() const { return image_; }
  double get_cost() const { return data_cost_ + state_cost_; }
  double get_state_cost() const { return state_cost_; }
  double get_relative_residual() const { return std::sqrt(get_cost() / energy_); }

  double compute_loss_evidence() const {
    const Vector loss = view_real(make_loss_direction(image_ - problem_.reference));
    const double slope = std::max(0.f, loss.dot(view_real(negative_gradient_)));
    return slope * slope / loss.cwiseAbs2().dot(view_real(hessian_diagonal_)) / get_cost();
  }

 private:
  Vector solve_image_step(const Vector& negative_gradient) {
    if (!regularizer_)
      return inactive_set_.cwiseProduct(negative_gradient)
          .cwiseQuotient(view_real(hessian_diagonal_).cwiseMax(1e-30f));
    DiagonalQuadraticTerm state_term({}, view_real(hessian_diagonal_));
    const Objective objective{&state_term, &*regularizer_};
    return solve_conjugate_gradients(objective, negative_gradient,
                                     make_jacobi_preconditioner(objective, inactive_set_), {6});
  }

  void update_image() {
    constexpr int kUnregularizedUpdateCount = 8;  // A majorizer needs an image with edges.
    negative_gradient_ = hessian_diagonal_ = Image::Zero(image_.size());
    for (const auto& term : terms_)
      term->add_image_derivatives(negative_gradient_, hessian_diagonal_);
    Vector negative_gradient = view_real(negative_gradient_);
    const Image change = image_ - problem_.reference;
    // Edges that were sharpened at the low frequencies would stay where they are.
    if (method_.set_majorizer && terms_.size() == problem_.frequencies.size() &&
        ++update_count_ > kUnregularizedUpdateCount && !change.isZero(0)) {
      // A penalty that raised the cost, and grew with it, would erase a small object.
      min_cost_ = std::min(min_cost_, get_cost());
      peak_ = std::max(peak_, view_real(change).cwiseAbs().maxCoeff());
      if (!regularizer_) regularizer_.emplace(problem_.grid, view_real(problem_.reference));
      method_.set_majorizer(*regularizer_, change, min_cost_,
                            peak_ * std::sqrt(state_cost_ / energy_));
      negative_gradient -= regularizer_->apply_hessian(view_real(change));
    }
    inactive_set_ = bounds_.compute_inactive_set(view_real(image_), -negative_gradient);
    view_real(image_) = bounds_.project(view_real(image_) + solve_image_step(negative_gradient));
    data_cost_ = state_cost_ = energy_ = 0;
    for (Index i = 0; auto& term : terms_) {
      term->set_image(image_);
      data_cost_ += term->compute_data_cost();
      state_cost_ += term->compute_state_cost();
      energy_ += problem_.frequencies[i++].compute_energy();
    }
  }

  const Problem& problem_;
  const ContrastSourceMethod& method_;
  BoxConstraints bounds_;
  std::vector<std::optional<ContrastSourceTerm>> terms_;
  Image image_;
  Image negative_gradient_, hessian_diagonal_;  // of the state term by the image
  Vector inactive_set_;
  std::optional<DifferenceRegularizer> regularizer_;
  double data_cost_ = 0, state_cost_ = 0, energy_ = 0;
  double previous_rho_ = 0;
  int update_count_ = 0;
  double min_cost_ = 0;  // with the active frequencies
  float peak_ = 0;
};

LossTrial run_contrast_source_method(const Problem& problem, const ContrastSourceMethod& method,
                                     bool lossy) {
  constexpr int kMaxIterations = 400;
  constexpr int kWindowSize = 5;  // Iterations over which the cost reduction is averaged.
  ContrastSourceIteration state(problem, method, lossy);
  // The sources absorb some noise even with the true image, so a good fit ends below the noise.
  // The more of the data is noise, as in a small change from a reference, the less it may do so.
  const double min_residual = std::pow(method.noise.value_or(0), 1.5);
  Estimate estimate;
  if (method.noise) estimate.choices["noise"] = *method.noise;
  run_frequency_continuation(problem, 1, [&](Index count, bool is_last) {
    const int* given = is_last ? problem.settings.find<int>("iterations") : nullptr;
    const int max_iterations = given ? *given : kMaxIterations;
    state.set_frequency_count(count);
    std::vector<double> costs{state.get_cost()};
    int iteration_count = 0;
    while (iteration_count < max_iterations) {
      state.run_iteration();
      estimate.history.push_back(state.get_relative_residual());
      costs.push_back(state.get_cost());
      report_progress(method.name, ++iteration_count, max_iterations);
      if (!given && state.get_relative_residual() < min_residual) break;
      // Past the point where the cost levels off, the iterations fit the noise.
      if (given || iteration_count < kWindowSize) continue;
      const auto [min_cost, max_cost] = std::ranges::minmax(std::span(costs).last(kWindowSize + 1));
      // What is left to gain lies in the highest frequency, which is only a fraction of the cost.
      const double tolerance = (is_last ? 1 : 3) * method.cost_tolerance / count;
      if (!(max_cost - min_cost > kWindowSize * tolerance * state.get_state_cost())) break;
    }
    report_progress(method.name, iteration_count, iteration_count);
    estimate.choices["iterations"] = iteration_count;
  });
  estimate.image = state.get_image();
  return {std::move(estimate), state.compute_loss_evidence()};
}

}  // namespace

std::optional<double> find_stopping_noise_level(const Problem& problem) {
  const std::optional<double> noise = find_noise_level(problem);
  if (noise || !problem.has_reference()) return noise;
  const Settings defaults({"tikhonov", "", make_regularized_options()}, {});
  const Problem fit{defaults, problem.material, problem.grid, problem.frequencies,
                    problem.reference};
  return solve_regularized(fit, configure_tikhonov(fit, "estimating the noise")).history.back();
}

Estimate invert_contrast_sources(const Problem& problem, const ContrastSourceMethod& method) {
  constexpr double kFieldArrayCount = 9;
  double bytes = 0;
  for (const FrequencyData& frequency : problem.frequencies)
    bytes += FieldArray::compute_bytes(
        count_field_components(frequency.get_setup()) * problem.grid.size(), frequency.data.cols());
  require_memory(kFieldArrayCount * bytes, "the contrast sources");
  return select_loss_model(
      problem, [&](bool lossy) { return run_contrast_source_method(problem, method, lossy); });
}

}  // namespace sparsetomo
