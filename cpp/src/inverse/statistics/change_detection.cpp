#include "inverse/statistics/change_detection.hpp"

#include <random>

#include "inverse/objective/data_term.hpp"
#include "inverse/statistics/noise_model.hpp"

namespace sparsetomo {

bool is_change_significant(const std::vector<FrequencyData>& frequencies, const Material& material,
                           const Grid& grid, const Image& reference) {
  constexpr Index kMaxFrequencyCount = 8;
  constexpr double kMinWhiteFraction = 0.6;
  constexpr double kMinNoiseFraction = 0.6;
  constexpr int kSurrogateCount = 4;
  // Noise has a ratio of 1, or 2 if the two readings of a reciprocal pair are copies.
  constexpr double kMaxFocusRatio = 3;
  const Index count = std::min(std::ssize(frequencies), kMaxFrequencyCount);
  const Settings settings({}, {});
  Problem problem{settings, material, grid, {}, reference};
  double white_fraction = 0;
  for (Index i = 0; i < count; ++i) {
    const FrequencyData& frequency = problem.frequencies.emplace_back(
        frequencies[(2 * i + 1) * frequencies.size() / (2 * count)]);
    white_fraction += estimate_white_noise_fraction(
                          frequency.apply_weights(frequency.data - frequency.reference_field)) /
                      count;
  }
  if (white_fraction < kMinWhiteFraction) return count > 0;

  FullWaveDataTerm term(problem, grid, count);
  term.evaluate(view_real(reference));
  // With few readings an object can be white too, but it is far above the noise. Readings too few
  // for an estimate of the noise cannot show that nothing changed.
  double noise = 0;
  for (Index i = 0; i < count; ++i) {
    const ResidualBlock& block = term.get_block(i);
    noise += estimate_noise(block.frequency, block.linearization.get_model()).value_or(0) / count;
  }
  if (noise < kMinNoiseFraction) return true;
  std::minstd_rand engine;
  const auto compute_focused_power = [&](bool randomizes) {
    Image sum = Image::Zero(grid.size());
    for (Index i = 0; i < count; ++i) {
      const ResidualBlock& block = term.get_block(i);
      Eigen::MatrixXcf change =
          block.frequency.apply_weights(block.frequency.data - block.frequency.reference_field);
      for (Index j = 0; randomizes && j < change.size(); ++j)
        change(j) *= std::polar(1.f, float(engine() % 6283) / 1000);
      sum += block.apply_jacobian_adjoint(block.frequency.apply_weights(change));
    }
    return sum.squaredNorm();
  };
  double expected = 0;
  for (int i = 0; i < kSurrogateCount; ++i)
    expected += compute_focused_power(true) / kSurrogateCount;
  return compute_focused_power(false) > kMaxFocusRatio * expected;
}

}  // namespace sparsetomo
