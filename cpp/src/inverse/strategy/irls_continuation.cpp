#include "inverse/strategy/irls_continuation.hpp"

#include <algorithm>

#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "inverse/strategy/dispersion_update.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/gauss_newton.hpp"
#include "regularization/bound_penalty.hpp"
#include "regularization/label_regularizer.hpp"
#include "regularization/patch_regularizer.hpp"
#include "regularization/shared_edge_regularizer.hpp"
#include "regularization/support_regularizer.hpp"

namespace sparsetomo {
namespace {

/// Whether conductivity explains far more than noise or model error could: the conductivity that
/// the image has, or else one that lies on the object or where the residual asks for it.
bool is_loss_significant(const InversionState& state) {
  const FullWaveDataTerm& term = state.data_term;
  const bool has_model_error =
      estimate_variance_inflation(term.get_block(term.get_frequency_count() - 1).residual) >
      tuning.model_error_inflation;
  const Vector object = state.get_image().real().cwiseAbs();
  const Vector descent = -view_complex(term.compute_gradient(state.x.size())).imag();
  const auto is_significant = [&](const Vector& profile) {
    const Vector direction = view_real(Image(Complex32(0, 1) * profile));
    const double curvature = direction.dot(term.apply_hessian(direction));
    const double amplitude = state.lossy ? 1 : descent.dot(profile) / curvature;
    const double explained = amplitude * amplitude * curvature;
    // An error in the calibration's phase looks just like a loss angle of the same size.
    const double remaining =
        state.get_residual() *
        std::sqrt(state.lossy ? 1 : std::max(0.0, 1 - explained / term.get_chi_squared()));
    return amplitude > 0 &&
           explained > std::max<double>(tuning.min_loss_chi_squared,
                                        tuning.min_loss_fraction * term.get_chi_squared()) &&
           (!has_model_error || amplitude * profile.norm() > remaining * object.norm());
  };
  if (state.lossy) return is_significant(state.get_image().imag().cwiseMax(0.f));
  return is_significant(object) || is_significant(descent.cwiseMax(0.f).normalized().cwiseAbs2());
}

}  // namespace

float interpolate_geometrically(float first, float last, int iteration, int count) {
  return first * std::pow(last / first, float(iteration) / std::max(count - 1, 1));
}

void update_inverse_variances(const Problem& problem, double noise_floor, InversionState& state,
                              double model_error_exponent) {
  const double* given = problem.settings.find<double>("noise");
  const double residual_fraction =
      std::max(0.6, 1 - tuning.image_degrees_of_freedom / (2.0 * state.data_term.count_readings()));
  state.min_variances.resize(problem.frequencies.size(), INFINITY);
  for (Index index = 0; index < state.data_term.get_frequency_count(); ++index) {
    ResidualBlock& block = state.data_term.get_block(index);
    const double energy = block.frequency.compute_energy(),
                 reading_count = block.frequency.count_readings();
    // Model error is correlated between neighbouring antennas, and partly between frequencies.
    const double model_error =
        std::max(
            0.0,
            estimate_variance_inflation(block.residual) / tuning.white_variance_inflation - 1) *
        std::pow(state.data_term.get_frequency_count(), tuning.frequency_correlation);
    const double white = block.residual.squaredNorm() / (energy * residual_fraction);
    // The residual also holds what the prior suppresses. Without a cap, that would raise the
    // variance, which strengthens the prior, until nothing is left of the image.
    state.min_variances[index] = std::min(state.min_variances[index], white * (1 + model_error));
    const double variance = given
                                ? *given * *given
                                : std::min(white * std::pow(1 + model_error, model_error_exponent),
                                           tuning.max_variance_growth * state.min_variances[index]);
    // Discretization errors do not average out over more readings.
    const double floor = noise_floor * noise_floor /
                         std::min<double>(tuning.max_independent_readings, reading_count);
    block.inverse_variance = 2 / (std::max(variance / reading_count, floor) * energy);
  }
  state.data_term.evaluate(state.x);
}

void run_irls_continuation(const Problem& problem, const PatchDictionary& dictionary,
                           const IrlsOptions& options, InversionState& state) {
  FullWaveDataTerm& data_term = state.data_term;
  const Grid grid = data_term.get_grid();
  const Vector reference = view_real(problem.get_reference(grid));
  const bool selects_loss = !problem.settings.find<bool>("lossy") &&
                            !problem.material.has_lossy_background() &&
                            problem.reference.imag().isZero(0);
  const BoxConstraints& bounds =
      data_term.physical_bounds.emplace(make_image_bounds(problem, grid, state.lossy));
  BoxConstraints constraints = bounds.remove_inequalities();

  IrlsState irls{.weight = options.weight};
  std::optional<PatchRegularizer> patches;
  SupportRegularizer support(grid, reference, bounds, irls, tuning.support_weight);
  SharedEdgeRegularizer shared_edges(grid, reference, irls, tuning.shared_edge_weight,
                                     tuning.shared_edge_min_ratio);
  BoundPenalty bound_penalty(bounds, irls, tuning.bound_penalty_weight);
  Objective objective{&data_term, &support, &shared_edges, &bound_penalty};
  patches.emplace(dictionary, grid, reference, irls,
                  PatchPrior::Options{tuning.min_coded_variation, tuning.min_texture_residual,
                                      tuning.half_texture_fraction, tuning.texture_weight});
  objective.add_term(&*patches);
  std::optional<LabelRegularizer> labels;
  if (const auto* regions = problem.settings.find<Regions>("regions"))
    objective.add_term(
        &labels.emplace(LabelBasis(regions->labels, regions->grid, grid), reference, irls));

  const int count = options.iteration_count;
  GaussNewtonOptions minimizer{.max_iterations = count,
                               .stops_on_line_search_failure = false,
                               .progress_stage = "sharpening"};
  minimizer.prepare_iteration = [&](int iteration) {
    // Both keep the model's error well under the residual.
    data_term.pixels_per_wavelength =
        state.get_residual() > 0.08 ? tuning.search_pixels_per_wavelength
        : grid.get_rank() == 3      ? tuning.volume_field_pixels_per_wavelength
                                    : tuning.field_pixels_per_wavelength;
    data_term.field_tolerance = tuning.field_tolerance * std::sqrt(state.get_residual());
    data_term.evaluate(state.x);
    float noise_floor = tuning.final_noise_floor, model_error_exponent = 1;
    if (options.starts_from_guess) {
      noise_floor =
          interpolate_geometrically(tuning.initial_noise_floor, noise_floor, iteration, count);
      // The structure in an initial guess's residual is mostly detail that it lacks. Taken for
      // model error, it would let the prior erase a faint, textured object.
      model_error_exponent = std::min(1.f, iteration / tuning.model_error_iterations);
    }
    update_inverse_variances(problem, noise_floor, state, model_error_exponent);
    update_dispersion(problem, iteration, count, state);
    // Loss is tested again near the end, when sharper edges may have explained it away.
    const bool tests_loss = iteration == count / 2 || (state.lossy && iteration == count - 2);
    if (selects_loss && tests_loss && is_loss_significant(state) != state.lossy) {
      state.lossy = !state.lossy;
      *data_term.physical_bounds = make_image_bounds(problem, grid, state.lossy);
      constraints = bounds.remove_inequalities();
      view_complex(state.x).imag().setZero();
    }
    irls.peak = std::max(compute_peak(view_complex(state.x - reference)), 1e-6f);
    irls.smoothing_epsilon =
        interpolate_geometrically(options.initial_epsilon, tuning.final_epsilon, iteration, count);
    irls.is_complex = state.lossy;
  };
  minimizer.is_converged = [&](const IterationSummary&) {
    state.record_residual();
    return false;
  };
  ConjugateGradientStep strategy(
      {.linear_solver = {int(tuning.linear_iterations), tuning.linear_tolerance}});
  minimize_gauss_newton(objective, constraints, strategy, minimizer, state.x);
  state.x = bounds.project(state.x);
  data_term.evaluate(state.x);
}

}  // namespace sparsetomo
