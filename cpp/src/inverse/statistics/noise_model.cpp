#include "inverse/statistics/noise_model.hpp"

#include <algorithm>

#include "calibration/antenna_layout.hpp"
#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

/// Squared errors of single weighted readings.
struct ErrorSamples {
  double sum = 0;
  Index count = 0;
};

ErrorSamples sample_reciprocity_errors(const FrequencyData& frequency) {
  const std::vector<Transceiver> ports = find_transceivers(frequency.get_setup());
  ErrorSamples samples;
  for (Index i = 0; i < std::ssize(ports); ++i) {
    for (Index j = 0; j < i; ++j) {
      const auto [ri, ti] = ports[i];
      const auto [rj, tj] = ports[j];
      const double forward = frequency.weights(ri, tj), reverse = frequency.weights(rj, ti);
      const double difference = std::norm(frequency.data(ri, tj) - frequency.data(rj, ti));
      // Equal readings were copied from one another, and say nothing of the noise.
      if (forward == 0 || reverse == 0 || difference == 0) continue;
      samples.sum += difference / (1 / (forward * forward) + 1 / (reverse * reverse));
      ++samples.count;
    }
  }
  return samples;
}

/// An orthonormal basis for all but the weakest directions that the columns span.
Eigen::MatrixXcf compute_dominant_range(Eigen::MatrixXcf columns) {
  constexpr float kRankTolerance = 0.01f;
  Eigen::MatrixXcf range(columns.rows(), std::min(columns.rows(), columns.cols()));
  const float floor = kRankTolerance * kRankTolerance * columns.colwise().squaredNorm().maxCoeff();
  Index rank = 0;
  for (Index pivot = 0; rank < range.cols(); ++rank) {
    if (columns.colwise().squaredNorm().maxCoeff(&pivot) <= floor) break;
    range.col(rank) = columns.col(pivot).normalized();
    for (auto column : columns.colwise()) column -= range.col(rank).dot(column) * range.col(rank);
  }
  return range.leftCols(rank);
}

}  // namespace

NonradiatingPart compute_nonradiating_part(const FrequencyData& frequency,
                                           const ScatteringModel& model, Index max_dimension) {
  constexpr int kMaxFactorizations = 8;
  const Eigen::MatrixXcf radiation =
      model.get_readout() * compute_field_powers(model.get_basis().fields).cwiseSqrt().asDiagonal();
  NonradiatingPart part{Eigen::MatrixXcf::Zero(frequency.data.rows(), frequency.data.cols())};
  Eigen::MatrixXcf range;
  for (Index t = 0, factorization_count = 0;
       t < frequency.data.cols() && part.dimension < max_dimension; ++t) {
    const auto weights = frequency.weights.col(t);
    if (t == 0 || weights != frequency.weights.col(t - 1)) {
      if (++factorization_count > kMaxFactorizations) break;
      range = compute_dominant_range(weights.asDiagonal() * radiation);
    }
    const Index null_dimension = (weights.array() > 0).count() - range.cols();
    if (null_dimension <= 0) continue;
    const Eigen::MatrixXcf data = frequency.data.col(t).cwiseProduct(weights);
    part.values.col(t) = data - multiply_matrices(range, multiply_matrices(range.adjoint(), data));
    part.dimension += null_dimension;
  }
  return part;
}

std::optional<double> estimate_noise(const FrequencyData& frequency, const ScatteringModel& model) {
  constexpr Index kMinSampleCount = 12, kMaxSampleCount = 500;
  const NonradiatingPart part = compute_nonradiating_part(frequency, model, kMaxSampleCount);
  std::optional<double> noise;
  for (const ErrorSamples& samples : {sample_reciprocity_errors(frequency),
                                      ErrorSamples{part.values.squaredNorm(), part.dimension}}) {
    if (samples.count < kMinSampleCount) continue;
    const double level = std::sqrt(samples.sum / samples.count * frequency.count_readings() /
                                   frequency.compute_energy());
    noise = std::min(level, noise.value_or(level));
  }
  return noise;
}

std::optional<double> find_noise_level(const Problem& problem) {
  if (const double* given = problem.settings.find<double>("noise")) return *given;
  std::vector<std::optional<double>> levels(problem.frequencies.size());
  parallel_for(std::ssize(levels), [&](Index i) {
    levels[i] =
        estimate_noise(problem.frequencies[i], problem.frequencies[i].get_model(problem.grid));
  });
  double noise = 0, energy = 0;
  for (Index i = 0; i < std::ssize(levels); ++i) {
    if (!levels[i]) continue;
    noise += *levels[i] * *levels[i] * problem.frequencies[i].compute_energy();
    energy += problem.frequencies[i].compute_energy();
  }
  return energy > 0 ? std::optional(std::sqrt(noise / energy)) : std::nullopt;
}

double estimate_white_noise_fraction(const Eigen::MatrixXcf& residual) {
  double squared_correlation = 0, squared_energy = 0;
  for (const auto column : residual.colwise()) {
    Complex correlation = 0, previous = 0;
    for (const Complex value : column) {
      if (value == 0.0) continue;
      correlation += std::conj(previous) * value;
      squared_correlation -= std::norm(previous) * std::norm(value);  // What noise contributes.
      previous = value;
    }
    squared_correlation += std::norm(correlation);
    squared_energy += std::pow(column.squaredNorm(), 2);
  }
  return squared_energy > 0 ? 1 - std::sqrt(std::max(squared_correlation, 0.0) / squared_energy)
                            : 1;
}

// The powers in the spectrum of white noise are exponentially distributed, so their mean square is
// twice their squared mean. Power held in 1 / n of the spectrum raises that ratio n times.
double estimate_variance_inflation(const Eigen::MatrixXcf& residual) {
  const Eigen::ArrayXXf power = compute_power_spectrum(residual.normalized());
  const double mean = power.mean();
  return mean > 0 ? std::max(1.0, power.square().mean() / (2 * mean * mean)) : 1;
}

double estimate_error_variance(const Problem& problem, Index frequency_count,
                               std::optional<double> noise, double squared_residual) {
  // The discretization leaves about this much error in the best of data.
  constexpr double kMinNoise = 0.002;
  // An estimate of the noise may be a tenth too low.
  constexpr double kNoiseMargin = 1.2;
  // A weight that grew with all of a poor image's residual would keep that image from improving.
  constexpr double kMaxModelErrorFraction = 0.15;
  // With fewer, a weight could grow until it caused the residual that it grows with.
  constexpr double kMinIndependentReadings = 100;
  double energy = 0, reading_count = 0, independent_count = 0;
  for (const FrequencyData& frequency : std::span(problem.frequencies).first(frequency_count)) {
    const AntennaBasis& basis = frequency.get_model(problem.grid).get_basis();
    energy += frequency.compute_energy();
    reading_count += frequency.count_readings();
    // Half of the basis is barely excited, and reciprocity halves what is left.
    independent_count += std::min(frequency.count_readings(),
                                  basis.get_transmitter_rank() * basis.fields.get_field_count()) /
                         4.0;
  }
  independent_count = std::max(independent_count, std::min(reading_count, kMinIndependentReadings));
  const double max_model_error = kMaxModelErrorFraction * energy;
  const double white =
      noise ? *noise * *noise * energy : std::min(squared_residual, max_model_error);
  return (white + kMinNoise * kMinNoise * energy) / reading_count +
         std::clamp(squared_residual - kNoiseMargin * white, 0.0, max_model_error) /
             independent_count;
}

}  // namespace sparsetomo
