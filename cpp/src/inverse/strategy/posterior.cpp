#include "inverse/strategy/posterior.hpp"

#include <algorithm>

#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/conjugate_gradients.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

/// Random signs have the covariance of standard normal values, which is all that a variance needs.
Vector draw_signs(Index count, std::mt19937& engine) {
  Vector signs(count);
  for (float& sign : signs) sign = engine() & 1 ? 1 : -1;
  return signs;
}

}  // namespace

Posterior::Posterior(const Problem& problem, InversionState state, float prior_weight)
    : state_(std::move(state)),
      grid_(state_.data_term.get_grid()),
      center_(view_real(problem.get_reference(grid_))),
      bounds_(make_image_bounds(problem, grid_, state_.lossy)),
      irls_{.peak = compute_peak(view_complex(state_.x - center_)),
            .smoothing_epsilon = tuning.posterior_epsilon,
            .weight = prior_weight},
      curvature_(grid_, center_, irls_, 1, tuning.posterior_window),
      support_(grid_, center_, bounds_, irls_, tuning.posterior_support_weight),
      objective_{&state_.data_term, &curvature_, &support_} {
  // An empty image has no scale of its own, so the data alone then limit the error.
  if (!(irls_.peak > 0)) irls_.peak = 1;
  objective_.update_majorizer(state_.x);
  objective_.evaluate(state_.x);
  preconditioner_ = make_jacobi_preconditioner(objective_, bounds_.compute_free_set());
}

// The gradient at data that are the prediction plus a sample of the noise and the nuisance
// parameters.
Vector Posterior::sample_data_gradient(std::mt19937& engine) const {
  FullWaveDataTerm term = state_.data_term;
  std::vector<Vector> parameters;
  for (const auto& model : term.nuisance_models)
    parameters.push_back(draw_signs(model->get_parameter_count(), engine));
  for (Index index = 0; index < term.get_frequency_count(); ++index) {
    ResidualBlock& block = term.get_block(index);
    const auto weights = block.frequency.weights.reshaped().array();
    Eigen::VectorXcf error =
        view_complex(draw_signs(2 * weights.size(), engine)).array() *
        (weights > 0).select((weights * std::sqrt(block.inverse_variance)).inverse(), 0);
    for (Index i = 0; const auto& model : term.nuisance_models) {
      const NuisanceModel::Jacobian jacobian = model->compute_jacobian(block);
      for (Index j = 0; const Index parameter : jacobian.parameters)
        error += parameters[i][parameter] * jacobian.columns.col(j++);
      ++i;
    }
    block.target = block.predicted + error.reshaped(block.predicted.rows(), block.predicted.cols());
  }
  term.invalidate();
  term.evaluate(state_.x);
  return term.compute_gradient(state_.x.size());
}

Vector Posterior::solve_precision_system(const Vector& right_hand_side, int max_iterations) const {
  return solve_conjugate_gradients(objective_, right_hand_side, preconditioner_,
                                   {max_iterations, 0.02f});
}

// With b drawn with the precision A as its covariance, A^-1 b has the covariance A^-1.
Image Posterior::estimate_variances() {
  constexpr int kSampleCount = 12, kMaxIterations = 40;
  const Index size = state_.x.size();
  std::mt19937 engine;
  Vector support_diagonal = Vector::Zero(size), sum = support_diagonal;
  support_.add_hessian_diagonal(support_diagonal);
  for (int sample = 0; sample < kSampleCount; ++sample) {
    Vector right_hand_side = sample_data_gradient(engine);
    right_hand_side += curvature_.apply_hessian_root(draw_signs(size, engine));
    right_hand_side += support_diagonal.cwiseSqrt().cwiseProduct(draw_signs(size, engine));
    sum += solve_precision_system(right_hand_side, kMaxIterations).cwiseAbs2();
    report_progress("sampling the posterior", sample + 1, kSampleCount);
  }
  // Neighbours have nearly the same variance, so smoothing reduces the sampling error.
  const Image smoothed = Resampler::make_gaussian(grid_, 0.6).apply(view_complex(sum));
  return view_complex(view_real(smoothed).cwiseProduct(bounds_.compute_free_set()) / kSampleCount);
}

double Posterior::compute_variance(const Vector& weights) const {
  constexpr int kMaxIterations = 200;
  // The forward model's relative error, which does not average down over a region.
  constexpr double kDiscretizationError = 0.005;
  const double bias = kDiscretizationError * weights.dot(state_.x - center_);
  return weights.dot(solve_precision_system(weights, kMaxIterations)) + bias * bias;
}

}  // namespace sparsetomo
