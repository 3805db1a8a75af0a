// The default method: an initial guess, sharpened under a learned prior on patches, and then
// replaced by simple shapes or carried up to the user's grid. docs/sparse-method.md gives the
// equations.
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/prior_knowledge.hpp"
#include "inverse/strategy/continuation.hpp"
#include "inverse/strategy/dispersion_selection.hpp"
#include "inverse/strategy/initial_guess_search.hpp"
#include "inverse/strategy/irls_continuation.hpp"
#include "inverse/strategy/metal_selection.hpp"
#include "inverse/strategy/shape_selection.hpp"
#include "inverse/strategy/smooth_component.hpp"
#include "inverse/strategy/tracking.hpp"
#include "inverse/strategy/tuning.hpp"
#include "inverse/strategy/user_priors.hpp"

namespace sparsetomo {
namespace {

InversionState solve_coarsest_level(const Problem& problem, const PatchDictionary& dictionary,
                                    const Grid& grid, float weight) {
  const auto run_irls = [&](InversionState state, int iteration_count, float epsilon) {
    if (state.lossy) iteration_count += iteration_count / 3;  // A second map doubles the unknowns.
    run_irls_continuation(problem, dictionary, {iteration_count, epsilon, true, weight}, state);
    return state;
  };
  const InitialGuessSearch search(problem, grid);
  std::optional<InversionState> warm = search.find_warm_start();
  InversionState best =
      warm ? run_irls(std::move(*warm), tuning.irls_iterations, tuning.warm_start_epsilon)
           : run_irls(search.search_candidates(), tuning.irls_iterations, tuning.initial_epsilon);
  if (!search.is_suspected_local_minimum(best)) return best;
  if (auto restarted = search.restart_from_homogeneous_support(best)) {
    InversionState other =
        run_irls(std::move(*restarted), tuning.irls_iterations, tuning.initial_epsilon);
    if (search.is_better(other, best)) return other;
  }
  return best;
}

/// Carries the image of `state` through the finer grids of the hierarchy.
void refine_edges(const Problem& problem, const PatchDictionary& dictionary,
                  const std::vector<Grid>& hierarchy, float weight, InversionState& state) {
  for (Index level = 1; level < std::ssize(hierarchy); ++level) {
    const Grid &from = hierarchy[level - 1], &to = hierarchy[level];
    const Image change =
        Resampler::make_linear(from, to).apply(state.get_image() - problem.get_reference(from));
    state.x = view_real(project_image(make_image_bounds(problem, to, state.lossy),
                                      problem.get_reference(to) + change));
    state.data_term.set_grid(to);
    // An edge crosses more patches on a finer grid, so each weighs less.
    weight *= to.pixel / from.pixel;
    const int iteration_count = std::max<int>(2, std::ceil(tuning.refinement_iterations / level));
    run_irls_continuation(problem, dictionary,
                          {iteration_count, tuning.refinement_epsilon, false, weight}, state);
  }
}

Estimate solve_sparse(const Problem& given) {
  const Problem problem = initialize_dispersion(given);
  const bool is_volume = problem.grid.get_rank() == 3;
  const auto* atoms = problem.settings.find<Matrix<float>>("dictionary");
  const PatchDictionary own =
      atoms ? read_patch_dictionary(*atoms, problem.grid.get_rank()) : PatchDictionary();
  const PatchDictionary& dictionary = atoms       ? own
                                      : is_volume ? get_default_volume_dictionary()
                                                  : get_default_patch_dictionary();
  if (auto estimate = solve_with_user_prior(problem, dictionary)) return std::move(*estimate);
  const std::vector<Grid> hierarchy = build_grid_hierarchy(problem);
  const Grid& coarse = hierarchy.front();
  const float weight = tuning.prior_weight * problem.settings.get<double>("weight");
  std::optional<InversionState> tracked = track_small_change(problem, dictionary, coarse, weight);
  InversionState state =
      tracked ? std::move(*tracked) : solve_coarsest_level(problem, dictionary, coarse, weight);
  if (has_detected_dispersion(problem, state)) return solve_sparse(estimate_dispersion(problem));

  const Image reference = problem.get_reference(coarse), sharp = state.get_image() - reference;
  const double* given_sharpness = problem.settings.find<double>("sharpness");
  const Eigen::ArrayXf sharpness = given_sharpness
                                       ? Eigen::ArrayXf::Constant(coarse.size(), *given_sharpness)
                                       : estimate_sharpness(problem, state);
  const float mean_sharpness =
      average_sharpness(sharpness, sharp, PixelMask::Ones(coarse.size()), coarse);
  // A small change does not turn pixels into shapes.
  const bool tries_shapes = !is_volume && problem.settings.get<bool>("shapes") &&
                            (!tracked || has_uniform_regions(*problem.start - problem.reference));
  const ShapeSelection shapes =
      tries_shapes ? select_shapes(problem, state, sharpness) : ShapeSelection();

  Image change = Image::Zero(problem.grid.size());
  if (shapes.shapes.empty() || !shapes.mask.all()) {
    // The posterior mean: sharpness * sharp + (1 - sharpness) * smooth.
    const Resampler interpolation = Resampler::make_smooth_interpolation(coarse, problem.grid);
    const bool has_smooth_part = 1 - mean_sharpness > tuning.min_component_weight;
    const Eigen::ArrayXf fraction =
        has_smooth_part ? sharpness : Eigen::ArrayXf::Ones(coarse.size());
    if (has_smooth_part)
      change = interpolation.apply((1 - fraction) *
                                   (fit_smooth_component(problem, state) - reference).array());
    if (mean_sharpness > 0.5f) {
      refine_edges(problem, dictionary, hierarchy, weight, state);
      const Image fine_fraction =
          Resampler::make_linear(coarse, problem.grid).apply(fraction.cast<Complex32>());
      change += fine_fraction.cwiseProduct(state.get_image() - problem.reference);
    } else {
      change += interpolation.apply(fraction * sharp.array());
    }
  }
  if (!shapes.shapes.empty()) state.history.push_back(shapes.residual);
  Estimate estimate{
      project_image(make_image_bounds(problem, problem.grid, state.lossy),
                    problem.reference + insert_shapes(shapes, coarse, change, problem.grid)),
      state.history,
      {{"noise", problem.settings.get_or("noise", state.get_residual())},
       {"lossy", state.lossy},
       {"shapes", !shapes.shapes.empty()},
       {"sharpness", double(mean_sharpness)}}};
  record_dispersion(problem, state, estimate);
  return estimate;
}

}  // namespace

Method make_sparse_method() {
  return {{"sparse",
           "Full-wave Gauss-Newton with a learned dictionary of overlapping patches.",
           {make_lossy_option(),
            make_noise_option(),
            make_metal_option(),
            make_regions_option(),
            make_hard_regions_option(),
            make_denoiser_option(),
            make_dispersive_option(),
            {"weight", OptionType::number, 1.0, "The prior's strength: more gives simpler images.",
             1e-3, 1e3},
            {"sharpness",
             OptionType::number,
             {},
             "From 0 for a smooth or textured object to 1 for one with sharp edges.",
             0,
             1},
            {"shapes", OptionType::flag, true,
             "Whether a few discs, ellipses and boxes may replace the pixels, if they fit as well "
             "(2-D only)."},
            {"dictionary",
             OptionType::dictionary,
             {},
             "Patches to use instead of the built-in ones."}}},
          [](const Problem& problem) { return solve_with_metal_search(problem, solve_sparse); }};
}

}  // namespace sparsetomo
