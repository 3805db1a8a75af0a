#include "inverse/statistics/prediction.hpp"

#include <algorithm>
#include <atomic>

#include "physics/antenna_model.hpp"
#include "physics/constants.hpp"
#include "physics/sweep_interpolation.hpp"
#include "runtime/threads.hpp"
#include "sparsetomo/calibrate.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {
namespace {

// Of the forward solves: one that only ranks a start, and one whose field the user sees.
constexpr float kRankingTolerance = 0.03f;
constexpr float kReportingTolerance = 1e-3f;
constexpr Index kMaxCachedFrequencies = 32;

/// The image's own, unless it is so fine that a coarser grid agrees with it to about 0.1 %.
Index choose_prediction_pixel_count(const OperatorCache& operators,
                                    const Eigen::VectorXcf& contrast, const Grid& grid,
                                    Index frequency) {
  const Setup& setup = operators.get_setup();
  const double wavelength = compute_wavelength(setup, frequency) / compute_max_index(contrast);
  const Index min_count =
      std::max(choose_pixel_count(get_extent(grid), wavelength, grid.get_rank() == 2 ? 24 : 12),
               choose_pixel_count(get_extent(grid), compute_clearance(grid, setup), 8));
  const Index longest = get_longest_side(grid);
  Index pixel_count = grid.get_rank() == 2 ? 64 : 32;
  while (pixel_count < std::min(longest, min_count)) pixel_count *= 2;
  return std::min(pixel_count, longest);
}

std::optional<Eigen::MatrixXcf> predict_field(const OperatorCache& operators,
                                              const Eigen::VectorXcf& contrast, const Grid& grid,
                                              Index frequency, float tolerance) {
  return operators.compute_scattered_field(
      contrast, grid, frequency, {tolerance, 1000},
      choose_prediction_pixel_count(operators, contrast, grid, frequency));
}

/// The field of the result's maps, with their metal.
std::optional<Eigen::MatrixXcf> predict_result_field(const OperatorCache& operators,
                                                     const Result& result, Index frequency) {
  const Eigen::VectorXcf contrast =
      compute_contrast(result.maps, result.grid, operators.get_setup(), frequency);
  return operators.compute_object_field(
      result.maps, result.grid, frequency, {kReportingTolerance, 1000},
      choose_prediction_pixel_count(operators, contrast, result.grid, frequency));
}

/// Relative to the data less `offset`, unless that is empty.
double compute_misfit(const Measurement& data, double max_frequency, const FieldData& predicted,
                      const FieldData& offset) {
  double max_weight = data.weights.empty();
  for (const Matrix<double>& weights : data.weights)
    max_weight = std::max(max_weight, std::ranges::max(weights.values));
  double error = 0, energy = 0;
  for (Index f = 0; f < data.setup.frequency_count(); ++f) {
    if (data.setup.frequencies[f] > max_frequency) continue;
    for (Index i = 0; i < std::ssize(predicted[f].values); ++i) {
      const double weight = data.weights.empty() ? 1 : data.weights[f].values[i] / max_weight;
      if (weight == 0) continue;
      const Complex measured = data.scattered[f].values[i];
      error += std::norm(weight * (predicted[f].values[i] - measured));
      energy += std::norm(weight * (offset.empty() ? measured : measured - offset[f].values[i]));
    }
  }
  return energy > 0 ? std::sqrt(error / energy) : double(error > 0);
}

}  // namespace

double estimate_relative_residual(const FrequencyData& frequency, const Image& image,
                                  const Grid& grid) {
  const auto field = predict_field(*frequency.operators, frequency.contrast_map.apply(image), grid,
                                   frequency.index, kRankingTolerance);
  if (!field) return INFINITY;
  return frequency.apply_weights(frequency.data - *field).norm() /
         std::sqrt(frequency.compute_energy());
}

bool add_prediction(const Scan& scan, double max_frequency, Result& result) {
  const Setup& setup = scan.operators->get_setup();
  result.predicted.assign(setup.frequency_count(),
                          {setup.receiver_count(), setup.transmitter_count()});
  std::atomic<bool> has_succeeded = true;
  const auto solve = [&](Index f) {
    // A sweep keeps no models, so that memory does not grow with its length.
    std::optional<OperatorCache> temporary;
    if (setup.frequency_count() > kMaxCachedFrequencies)
      temporary.emplace(setup, kReportingTolerance / 3);
    const auto field = predict_result_field(temporary ? *temporary : *scan.operators, result, f);
    if (field) result.predicted[f] = scan.operators->to_public(*field);
    if (!field) has_succeeded = false;
  };
  interpolate_sweep(scan.data->setup, result.grid, {&result.maps, 1},
                    {2 * kReportingTolerance, max_frequency}, solve, {&result.predicted, 1});
  return has_succeeded;
}

void add_misfits(const Scan& scan, double max_frequency, Result& result) {
  std::optional<Measurement> corrected;
  if (scan.uncorrected) corrected = apply_calibration(*scan.uncorrected, *result.calibration);
  const Measurement& data = corrected ? *corrected : *scan.data;
  result.misfit = compute_misfit(data, max_frequency, result.predicted, {});
  if (data.reference) {
    result.change_misfit =
        compute_misfit(data, max_frequency, result.predicted,
                       simulate(*data.reference, *data.grid, data.setup).scattered);
  }
}

const ScatteringModel& find_prediction_model(const FrequencyData& frequency, const Result& result) {
  const OperatorCache& operators = *frequency.operators;
  const Eigen::VectorXcf contrast =
      compute_contrast(result.maps, result.grid, operators.get_setup(), frequency.index);
  return operators
      .find_model(contrast, result.grid, frequency.index,
                  choose_prediction_pixel_count(operators, contrast, result.grid, frequency.index))
      .value()
      .model;
}

Eigen::MatrixXcf compute_residual(const FrequencyData& frequency, const Result& result) {
  return frequency.apply_weights(
      frequency.data -
      frequency.operators->to_internal(result.predicted[frequency.index]).cast<Complex32>());
}

}  // namespace sparsetomo
