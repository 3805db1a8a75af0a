#include "inverse/inversion.hpp"

#include <algorithm>

#include "calibration/residual_corrections.hpp"
#include "inverse/metal_background.hpp"
#include "inverse/objective/calibration_nuisance.hpp"
#include "inverse/prior_knowledge.hpp"
#include "inverse/registry.hpp"
#include "inverse/statistics/change_detection.hpp"
#include "inverse/statistics/diagnostics.hpp"
#include "inverse/statistics/goodness_of_fit.hpp"
#include "inverse/statistics/prediction.hpp"
#include "inverse/strategy/tuning.hpp"
#include "inverse/sweep_compression.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

// Pixels per wavelength. The grid is refined to the first in the background, and again if an
// object turns out to have less than the second. A frequency with less than that is left out.
constexpr double kTargetSampling = 8;
constexpr double kMinSampling = 4;

/// Estimates the corrections again from the prediction, and applies them to `frequencies`.
void update_corrections(const Scan& scan, std::vector<FrequencyData>& frequencies, Result& result) {
  FieldData predicted(result.predicted.size());
  for (const FrequencyData& frequency : frequencies)
    predicted[frequency.index] = result.predicted[frequency.index];
  result.calibration = estimate_corrections(*scan.uncorrected, predicted);
  const Measurement corrected = apply_calibration(*scan.uncorrected, *result.calibration);
  for (FrequencyData& frequency : frequencies) {
    frequency.data =
        scan.operators->to_internal(corrected.scattered[frequency.index]).cast<Complex32>();
    frequency.weights.array() *=
        (scan.operators->to_internal(corrected.weights[frequency.index]).array() > 0).cast<float>();
  }
}

}  // namespace

// A reference object is given with the background's dispersion, and so is the change from it.
Material make_material(std::span<const Scan> scans) {
  std::vector<Setup> setups;
  for (const Scan& scan : scans) setups.push_back(scan.operators->get_setup());
  return Material(setups, scans.front().data->reference ? Material::Dispersion::background
                                                        : Material::Dispersion::proportional);
}

Problem make_problem(std::span<const Scan> scans, const Settings& settings, const Grid& grid,
                     std::vector<FrequencyData> frequencies) {
  const Material material = make_material(scans);
  Problem problem{settings, material, grid, std::move(frequencies),
                  resample_reference(*scans[0].data, material, grid)};
  for (const Scan& scan : scans) {
    if (auto model = make_calibration_nuisance(scan)) problem.nuisance_models.push_back(model);
  }
  return problem;
}

Inversion::Inversion(std::span<const Scan> scans, const Grid& grid)
    : scans_(scans),
      grid_(grid),
      material_(make_material(scans)),
      frequencies_(make_frequency_data(scans, material_)) {
  // Without an incident scan to compare with, data that look like noise may be shuffled ones.
  const Scan& first = scans.front();
  const bool is_difference =
      first.data->reference || (first.calibration && !first.calibration->baseline.empty());
  if (is_difference && !is_change_significant(frequencies_, material_, grid,
                                              resample_reference(*first.data, material_, grid)))
    frequencies_.clear();
}

Index Inversion::choose_refinement(double pixels_per_wavelength, const Image& image,
                                   const FrequencyData& frequency) const {
  const Index max_side = grid_.get_rank() == 2 ? 192 : 48;
  return std::min(choose_pixel_count(grid_.pixel, frequency.compute_min_wavelength(image),
                                     pixels_per_wavelength),
                  std::max<Index>(1, max_side / get_longest_side(grid_)));
}

bool Inversion::is_resolved(Index refinement, const Image& image,
                            const FrequencyData& frequency) const {
  return refinement >=
         choose_pixel_count(grid_.pixel, frequency.compute_min_wavelength(image), kMinSampling);
}

Inversion::Run Inversion::run_method(const Method& method, const Settings& settings,
                                     const std::optional<Image>& start,
                                     const Image& expected) const {
  const auto choose_for = [&](const FrequencyData& frequency) {
    return std::max(choose_refinement(kTargetSampling, Image::Zero(1), frequency),
                    choose_refinement(1.5 * kMinSampling, expected, frequency));
  };
  std::vector<FrequencyData> frequencies = frequencies_;
  while (frequencies.size() > 1 &&
         !is_resolved(choose_for(frequencies.back()), expected, frequencies.back()))
    frequencies.pop_back();
  const Index refinement = choose_for(frequencies.back());
  normalize_weights(frequencies);
  const Grid fine = refine_grid(grid_, refinement);
  CompressedSweep sweep = compress_sweep(frequencies, grid_);
  Settings sweep_settings = settings;
  sweep_settings.scale_number("noise", sweep.noise_ratio);
  Problem problem = make_problem(scans_, sweep_settings, fine, std::move(sweep.frequencies));
  problem.refinement = refinement;
  if (start) problem.start = average_onto(*start, grid_, fine);
  Estimate estimate = solve_around_reference_metal(method, problem, *scans_[0].data);
  // A method that diverged has no image to show, and the test of the background says so.
  if (!estimate.image.allFinite()) estimate.image.setZero();
  if (const auto noise = estimate.choices.find("noise"); noise != estimate.choices.end())
    std::get<double>(noise->second) /= sweep.noise_ratio;
  return {std::move(estimate), std::move(frequencies), refinement};
}

std::vector<FrequencyData> Inversion::evaluate_result(const Scan& scan,
                                                      std::vector<FrequencyData> frequencies,
                                                      double max_frequency, bool is_approximation,
                                                      Result& result) const {
  std::erase_if(frequencies, [&](const FrequencyData& frequency) {
    return frequency.operators != scan.operators;
  });
  if (scan.calibration) result.calibration = *scan.calibration;
  if (!add_prediction(scan, max_frequency, result)) {
    add_misfits(scan, max_frequency, result);
    result.converged = false;
    add_diagnosis(
        result, "forward_solve",
        "the forward solve of these maps did not converge, so the prediction is 0 there: the "
        "permittivity or conductivity is too high for the object's size");
    return frequencies;
  }
  if (scan.uncorrected && has_change()) update_corrections(scan, frequencies, result);
  add_misfits(scan, max_frequency, result);
  const auto refit = [&](std::vector<FrequencyData> other, const Grid& grid, RefitScope scope) {
    const Options options = scope == RefitScope::global
                                ? Options{}
                                : Options{{"method", "tikhonov"}, {"iterations", 8}};
    const Method& method = find_method(options);
    normalize_weights(other);
    return method
        .solve({Settings(method.info, options), material_, grid, std::move(other),
                resample_reference(*scan.data, material_, grid)})
        .history.back();
  };
  const Image change = material_.to_image(result.maps, result.grid) -
                       resample_reference(*scan.data, material_, result.grid);
  evaluate_goodness_of_fit({scan, frequencies, change, is_approximation, refit}, result);
  return frequencies;
}

Result Inversion::make_result(const Scan& scan, const Method& method, const Run& run) const {
  const Image& image = run.estimate.image;
  const Material& material = run.estimate.material ? *run.estimate.material : material_;
  const Setup& setup = scan.operators->get_setup();
  // The maps are tested on the method's own grid first, so that the two errors are told apart.
  Result result;
  result.method = method.info.name;
  result.grid = refine_grid(grid_, run.refinement);
  result.maps = material.to_maps(image, result.grid, setup);
  result.maps.metal = draw_metal(run.estimate, *scan.data, result.grid);
  result.history = run.estimate.history;
  result.choices = run.estimate.choices;
  for (const FrequencyData& frequency : run.frequencies) {
    if (frequency.operators == scan.operators) result.frequencies.push_back(frequency.frequency);
  }
  const double max_frequency =
      run.frequencies.size() < frequencies_.size() ? run.frequencies.back().frequency : INFINITY;
  if (std::isfinite(max_frequency)) {
    add_diagnosis(result, "unresolved_frequencies",
                  join("the grid is too coarse for the frequencies above ", max_frequency,
                       " Hz, so they were left out"));
  }
  const std::vector<FrequencyData> frequencies =
      evaluate_result(scan, run.frequencies, max_frequency, method.is_approximation, result);
  if (!run.frequencies.empty() && !is_resolved(run.refinement, image, run.frequencies.back())) {
    result.converged = false;
    add_diagnosis(result, "coarse_grid",
                  "the grid is too coarse for this object: use more pixels or a smaller region");
  }
  if (run.refinement > 1) {
    result.maps = material.to_maps(average_onto(image, result.grid, grid_), grid_, setup);
    result.maps.metal = draw_metal(run.estimate, *scan.data, grid_);
    result.grid = grid_;
    const double fine_residual = compute_median_residual(frequencies, result);
    add_prediction(scan, max_frequency, result);
    add_misfits(scan, max_frequency, result);
    evaluate_averaged_maps(frequencies, fine_residual, result);
  }
  return result;
}

// Runs again, finer or with fewer frequencies, if the object turns out too dense for the grid.
std::vector<Result> Inversion::solve_from(const Method& method, const Settings& settings,
                                          const std::optional<Image>& start) const {
  Run run{{resample_reference(*scans_[0].data, material_, grid_)}, {}, 1};
  if (!frequencies_.empty()) {
    run = run_method(method, settings, start, run.estimate.image);
    const Image& image = run.estimate.image;
    const FrequencyData& highest = run.frequencies.back();
    const bool can_improve = run.frequencies.size() > 1 ||
                             choose_refinement(kMinSampling, image, highest) > run.refinement;
    if (can_improve && !is_resolved(run.refinement, image, highest))
      run = run_method(method, settings, start, image);
  }
  std::vector<Result> results;
  for (const Scan& scan : scans_) {
    Result& result = results.emplace_back(make_result(scan, method, run));
    // The default method weights the data by its residual, which is no estimate of the noise.
    if (&method == &get_registered_methods().front() && !settings.find<double>("noise") &&
        result.noise_level)
      result.choices["noise"] = *result.noise_level;
  }
  for (Result& result : results) clamp_maps(get_map_bounds(settings), result.maps);
  return results;
}

std::vector<Result> Inversion::solve(const Method& method, const Settings& settings,
                                     const std::optional<Maps>& start) const {
  if (start) check(*start, grid_, "start");
  if (!start || frequencies_.empty()) return solve_from(method, settings, {});
  const Image initial = material_.to_image(*start, grid_);
  const double residual = estimate_relative_residual(frequencies_.front(), initial, grid_);
  if (residual <= tuning.max_warm_start_residual) return solve_from(method, settings, initial);

  // A distant start can lead to a local minimum that passes for converged, so it has to do better
  // than no start. One that fits worse than no object is only a last resort.
  std::vector<Result> cold = solve_from(method, settings, {});
  if (cold[0].converged && residual >= 1) return cold;
  std::vector<Result> warm = solve_from(method, settings, initial);
  const bool is_better = warm[0].converged == cold[0].converged
                             ? warm[0].misfit < kSignificantMisfitRatio * cold[0].misfit
                             : warm[0].converged;
  return is_better ? warm : cold;
}

Result Inversion::assess(const Maps& maps) const {
  const Setup& setup = scans_[0].operators->get_setup();
  check(maps, grid_, setup, "maps");
  const Material material({&setup, 1});
  Result result;
  result.grid = grid_;
  result.maps = material.to_maps(material.to_image(maps, grid_), grid_, setup);
  result.maps.dispersion = maps.dispersion;
  result.maps.metal = maps.metal;
  result.frequencies = setup.frequencies;
  evaluate_result(scans_[0], frequencies_, INFINITY, false, result);
  return result;
}

}  // namespace sparsetomo
