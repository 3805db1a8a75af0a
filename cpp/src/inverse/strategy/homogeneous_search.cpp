// The residual is nearly periodic in an object's phase delay, so one fit starts in each period.
// Each begins with added loss, which damps the resonances that would trap it. After every round the
// loss is halved, and so is the number of candidates (successive halving).
#include "inverse/strategy/homogeneous_search.hpp"

#include <algorithm>

#include "geometry/morphology.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/parameterization/level_set.hpp"
#include "inverse/strategy/continuation.hpp"
#include "inverse/strategy/linear_sampling.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/gauss_newton.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

constexpr int kRoundCount = 4;
constexpr float kLogisticSlope = 0.2f;  // on average across an edge

Image fill_mask(const PixelMask& mask, Complex32 value = 1) {
  return value * mask.cast<float>().matrix();
}

Eigen::ArrayXf blur_image(const Image& image, const Grid& grid, double length) {
  return Resampler::make_gaussian(grid, length / grid.pixel).apply(image).real();
}

double get_smoothing_length(const Problem& problem) {
  return tuning.level_set_smoothing * problem.frequencies.front().wavelength;
}

/// The support is the same at every frequency, while each has its own artifacts.
Index count_support_frequencies(const Problem& problem) {
  constexpr Index kMaxCount = 4;
  return std::min(kMaxCount, count_frequencies_within(problem, 2));
}

/// The bounding box of `mask`. A disc or ball stays whole, since a box could reach the antennas.
Grid crop_grid(const Grid& grid, const PixelMask& mask) {
  if (grid.radius) return grid;
  Grid box = grid;
  Index* const lengths[] = {&box.nx, &box.ny, &box.nz};
  double* const centers[] = {&box.center.x, &box.center.y, &box.center.z};
  for (int index = 0; const GridAxis axis : get_axes(grid)) {
    Index first = axis.length, last = 0;
    for (const Index pixel : list_pixels(mask)) {
      first = std::min(first, axis.get_coordinate(pixel));
      last = std::max(last, axis.get_coordinate(pixel));
    }
    *lengths[index] = last - first + 1;
    *centers[index++] += 0.5 * (first + last + 1 - axis.length) * grid.pixel;
  }
  return box;
}

/// For each pixel, the index of the nearest of `components`.
Eigen::ArrayXi assign_cells(const std::vector<PixelMask>& components, const Grid& grid,
                            double smoothing_length) {
  Eigen::ArrayXi cells = Eigen::ArrayXi::Zero(grid.size());
  Eigen::ArrayXf max_weight = Eigen::ArrayXf::Zero(grid.size());
  for (int index = 0; const PixelMask& component : components) {
    const Eigen::ArrayXf weight = blur_image(fill_mask(component), grid, smoothing_length);
    cells = (weight > max_weight).select(index++, cells);
    max_weight = max_weight.max(weight);
  }
  return cells;
}

/// Values whose refractive indices are `index_step` apart: from the lower bound toward the
/// background, and from the background up to `max_value` or the largest phase delay.
std::vector<Complex32> list_initial_values(Complex32 lower, float max_value,
                                           float delay_per_index) {
  const float index_step = tuning.level_set_delay_step / delay_per_index;
  std::vector<Complex32> values;
  for (float index = std::sqrt(std::max(0.f, 1 + lower.real())); index < 1 - index_step / 2;
       index += index_step)
    values.push_back(lower * ((index * index - 1) / lower.real()));
  const float max_index =
      std::min(std::sqrt(1 + max_value), 1 + tuning.level_set_max_delay / delay_per_index);
  for (float index = 1 + index_step; index < max_index; index += index_step)
    values.emplace_back(index * index - 1);
  return values;
}

struct LevelSetFit {
  LevelSetFit(const Problem& problem, const Grid& grid, const Eigen::ArrayXi& cells,
              const PixelMask& support, Complex32 value, Index frequency_count = 1)
      // With this unit, a step in a value changes the image as much as one in the coefficients.
      : level_set(grid, cells,
                  {get_smoothing_length(problem), tuning.level_set_sharpness,
                   kLogisticSlope * std::abs(value) *
                       std::sqrt(float(cells.maxCoeff() + 1) / support.count())}),
        data_term(problem, grid, frequency_count),
        parameters(level_set.make_parameters(support, value)) {
    level_set.value_bounds = {
        get_lower_bound(problem),
        {compute_max_search_value(problem, grid), get_upper_bound(problem).imag()}};
    data_term.nuisance_models.clear();
    data_term.pixels_per_wavelength = tuning.search_pixels_per_wavelength;
    data_term.field_tolerance = 2 * tuning.search_field_tolerance;
  }

  void run_round(int round) {
    const BoxConstraints bounds = level_set.get_bounds();
    parameters = bounds.project(parameters);
    ParameterizedTerm objective(data_term, level_set);
    const int iteration_count = tuning.level_set_iterations;
    ConjugateGradientStep strategy(
        {.linear_solver = {(iteration_count + 1) * (round + 1)}, .preconditioner_exponent = 0});
    cost = minimize_gauss_newton(objective, bounds, strategy, {.max_iterations = iteration_count},
                                 parameters)
               .cost;
  }

  /// Takes over each cell of `other` that lowers the cost.
  void merge_cells(const LevelSetFit& other, int cell_count) {
    for (int cell = 0; cell < cell_count; ++cell) {
      Vector trial = level_set.replace_cell(parameters, cell, other.level_set, other.parameters);
      const double trial_cost = data_term.evaluate(level_set.to_image(trial));
      if (trial_cost >= cost) continue;
      cost = trial_cost;
      parameters = std::move(trial);
    }
  }

  Image compute_image() {
    const Vector image = level_set.to_image(parameters);
    return view_complex(image);
  }

  LevelSetParameterization level_set;
  FullWaveDataTerm data_term;
  Vector parameters;
  double cost = INFINITY;
  float added_loss = 0;
};

}  // namespace

float compute_max_search_value(const Problem& problem, const Grid& grid) {
  constexpr double kMaxPermittivity = 90;  // water near freezing
  constexpr double kMinPixelsPerWavelength = 3;
  const double max_index =
      problem.frequencies.front().wavelength / (kMinPixelsPerWavelength * grid.pixel);
  const float limit = std::min<float>(max_index * max_index - 1,
                                      problem.material.to_value(kMaxPermittivity, 0).real());
  // Twice the background's permittivity is always considered.
  return std::min(std::max(limit, 1.f), get_upper_bound(problem).real());
}

HomogeneousSearch::HomogeneousSearch(const Problem& problem, const Grid& grid)
    : problem_(problem), image_grid_(grid) {
  const Index pixel_count =
      std::max<Index>(tuning.min_image_pixel_count,
                      choose_pixel_count(get_extent(grid), problem.frequencies.front().wavelength,
                                         tuning.image_pixels_per_wavelength));
  grid_ = resize_grid(grid, std::min(pixel_count, get_longest_side(grid)));
}

bool HomogeneousSearch::is_affordable() const {
  constexpr Index kMaxPixelCount = 80 * 80;
  return grid_.size() <= kMaxPixelCount;
}

PixelMask HomogeneousSearch::estimate_support(const FullWaveDataTerm& data_term) const {
  constexpr float kRegularization = 0.01f;
  const Grid field_grid = make_field_grid(grid_, get_longest_side(grid_));
  Eigen::ArrayXf indicator = Eigen::ArrayXf::Zero(grid_.size());
  for (Index index = 0; index < count_support_frequencies(problem_); ++index) {
    const ResidualBlock& block = data_term.get_block(index);
    indicator += compute_sampling_indicator(
        block.frequency.get_model(field_grid),
        (block.frequency.weights.array() > 0).select(block.target, block.predicted),
        kRegularization);
  }
  const PixelMask region = compute_region_mask(grid_);
  const auto blur_region = [&](const Eigen::ArrayXf& values) {
    return blur_image(region.select(values, 0).cast<Complex32>(), grid_,
                      get_smoothing_length(problem_));
  };
  // The divisor corrects for the zeros beyond the region, which an object may fill.
  const Eigen::ArrayXf smoothed =
      region.select(blur_region(indicator) / blur_region(region.cast<float>()), 0);
  return fill_holes(smoothed > tuning.sampling_level * smoothed.maxCoeff(), grid_);
}

PixelMask HomogeneousSearch::fit_absorber(const PixelMask& support) const {
  constexpr Complex32 kAbsorber(1, 2);
  if (!support.any()) return support;
  LevelSetFit fit(problem_, grid_, Eigen::ArrayXi::Zero(grid_.size()), support, kAbsorber,
                  count_support_frequencies(problem_));
  fit.level_set.value_bounds = {kAbsorber, 2.f * kAbsorber};
  fit.run_round(0);
  return threshold_image(average_onto(fit.compute_image(), grid_, image_grid_));
}

PixelMask HomogeneousSearch::threshold_image(const Image& image) const {
  const Eigen::ArrayXf modulus =
      blur_image(average_onto(image, image_grid_, grid_).cwiseAbs().cast<Complex32>(), grid_,
                 get_smoothing_length(problem_));
  return fill_holes(modulus > modulus.maxCoeff() / 2, grid_);
}

PixelMask HomogeneousSearch::remove_core(const PixelMask& support) const {
  constexpr float kCoreDepth = 0.85f;  // A disc keeps about the outer half of its radius.
  const double side = grid_.pixel * std::pow(support.count(), 1.0 / grid_.get_rank());
  if (side == 0) return support;
  const Eigen::ArrayXf depth = blur_image(fill_mask(support), grid_, side / 3);
  return support && depth < kCoreDepth * depth.maxCoeff();
}

std::optional<Image> HomogeneousSearch::fit_objects(const PixelMask& support,
                                                    double residual_to_beat) const {
  if (!support.any()) return {};
  const double smoothing_length = get_smoothing_length(problem_);
  const Grid box = crop_grid(
      grid_, dilate_mask(support, grid_, int(std::ceil(2 * smoothing_length / grid_.pixel))));
  const PixelMask mask = average_onto(fill_mask(support), grid_, box).real().array() > 0.5f;
  const std::vector<PixelMask> components = find_connected_components(mask, box);
  const Eigen::ArrayXi cells = assign_cells(components, box, smoothing_length);
  float delay_per_index = 0;
  for (const PixelMask& component : components) {
    // A contrast of 3 is a refractive index of 2.
    delay_per_index = std::max<float>(
        delay_per_index,
        compute_phase_delay(fill_mask(component, 3), box, problem_.frequencies.front().wavelength));
  }

  std::vector<LevelSetFit> fits;
  for (const Complex32 value : list_initial_values(
           get_lower_bound(problem_), compute_max_search_value(problem_, box), delay_per_index)) {
    // Only an object denser than the background has resonances.
    const float loss =
        value.real() > 0 ? 2 * tuning.level_set_loss * std::sqrt(1 + value.real()) / delay_per_index
                         : 0;
    fits.emplace_back(problem_, box, cells, mask, value + Complex32(0, loss)).added_loss = loss;
  }
  if (fits.empty()) return {};
  for (int round = 0; round < kRoundCount; ++round) {
    parallel_for(std::ssize(fits), [&](Index index) {
      LevelSetFit& fit = fits[index];
      ValueBounds& bounds = fit.level_set.value_bounds;
      if (fit.added_loss > 0) {
        bounds.lower.imag(fit.added_loss);
        // With free loss, absorbers would win the early rounds: they explain half of any data.
        bounds.upper.imag(round + 1 < kRoundCount ? fit.added_loss : INFINITY);
      }
      fit.run_round(round);
      fit.added_loss /= 2;
    });
    std::ranges::stable_sort(fits, {}, &LevelSetFit::cost);
    for (Index index = 1; components.size() > 1 && index < std::ssize(fits); ++index)
      fits.front().merge_cells(fits[index], cells.maxCoeff() + 1);
    // A fit in the right basin about halves its residual in each round.
    const double residual =
        std::sqrt(2 * fits.front().cost / problem_.frequencies.front().compute_energy());
    if (residual > std::min<double>(tuning.max_physical_residual,
                                    std::ldexp(residual_to_beat, kRoundCount - round)))
      return {};
    fits.erase(fits.begin() + (fits.size() + 1) / 2, fits.end());
    report_progress("searching for a strong scatterer", round + 1, kRoundCount);
  }
  return average_onto(fits.front().compute_image(), box, image_grid_);
}

}  // namespace sparsetomo
