#include "inverse/frequency_data.hpp"

#include <algorithm>

#include "physics/constants.hpp"

namespace sparsetomo {
namespace {

/// The smallest and the largest weight of the measured readings.
std::pair<double, double> find_weight_range(const Measurement& data) {
  std::pair<double, double> range{data.weights.empty() ? 1 : INFINITY, data.weights.empty()};
  for (const Matrix<double>& weights : data.weights) {
    for (const double weight : weights.values) {
      if (weight > 0) range = {std::min(range.first, weight), std::max(range.second, weight)};
    }
  }
  return range;
}

std::vector<FrequencyData> convert_scan(const Scan& scan, const Material& material) {
  const Measurement& data = *scan.data;
  const OperatorCache& operators = *scan.operators;
  const Setup& setup = operators.get_setup();
  const auto [min_weight, max_weight] = find_weight_range(data);
  std::vector<FrequencyData> frequencies;
  for (Index f = 0; f < setup.frequency_count(); ++f) {
    Eigen::MatrixXf weights =
        Eigen::MatrixXf::Ones(setup.receiver_count(), setup.transmitter_count());
    if (!data.weights.empty())
      weights = (operators.to_internal(data.weights[f]) / max_weight).cast<float>();
    frequencies.push_back({&operators, f, setup.frequencies[f], compute_wavelength(setup, f),
                           material.make_contrast_map(setup, f),
                           (weights.array() > 0)
                               .select(operators.to_internal(data.scattered[f]), 0)
                               .cast<Complex32>(),
                           weights, Eigen::MatrixXcf::Zero(weights.rows(), weights.cols())});
  }
  if (data.reference) {
    const FieldData fields = simulate(*data.reference, *data.grid, setup).scattered;
    for (FrequencyData& frequency : frequencies) {
      const Matrix<Complex>& field = fields[frequency.index];
      frequency.reference_field = Eigen::MatrixXcd::Map(field.values.data(), field.cols, field.rows)
                                      .transpose()
                                      .cast<Complex32>();
    }
  }
  std::erase_if(frequencies, [](const FrequencyData& frequency) {
    return !(frequency.compute_energy() >
             1e-10 * frequency.apply_weights(frequency.data).squaredNorm());
  });
  // Uniform weights carry no information, so every frequency then has the same relative error.
  if (max_weight <= (1 + 1e-6) * min_weight) {
    for (FrequencyData& frequency : frequencies)
      frequency.weights /= std::sqrt(frequency.compute_energy());
  }
  normalize_weights(frequencies);
  return frequencies;
}

}  // namespace

Eigen::MatrixXcf FrequencyData::correct_for_reference(
    Linearization& linearization, const Eigen::VectorXcf& reference_contrast) const {
  constexpr float kTolerance = 3e-4f;
  if (reference_contrast.isZero(0)) return data - reference_field;
  return data - reference_field + linearization.update(reference_contrast, {kTolerance});
}

std::vector<FrequencyData> make_frequency_data(std::span<const Scan> scans,
                                               const Material& material) {
  std::vector<FrequencyData> frequencies;
  for (const Scan& scan : scans)
    std::ranges::move(convert_scan(scan, material), std::back_inserter(frequencies));
  sort_frequencies(frequencies);
  return frequencies;
}

void sort_frequencies(std::vector<FrequencyData>& frequencies) {
  std::ranges::stable_sort(frequencies, {}, [](const FrequencyData& frequency) {
    return std::pair(frequency.frequency, frequency.get_setup().polarization);
  });
}

void normalize_weights(std::vector<FrequencyData>& frequencies) {
  double energy = 0;
  for (const FrequencyData& frequency : frequencies) energy += frequency.compute_energy();
  for (FrequencyData& frequency : frequencies)
    frequency.weights *= std::sqrt(frequencies.size() / energy);
}

}  // namespace sparsetomo
