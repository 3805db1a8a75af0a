// The sweep is divided into bins, each narrower than the Nyquist interval of the readings once the
// antennas' delays are removed. One frequency of each bin takes the value of a polynomial fitted
// to a window around it. The window shrinks until the fit leaves only white noise, and without
// such a window the frequency keeps its measured data, so resonances are never smoothed away.
#include "inverse/sweep_compression.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "physics/antenna_delays.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

constexpr Index kMinSweepLength = 16;
// A bin spans at most this phase of the band limit (Nyquist is pi), and this frequency ratio.
constexpr double kBinPhase = 2.2;
constexpr double kBinFrequencyRatio = 1.25;
constexpr double kMinBinCount = 3;
// Windows, in bins. A polynomial with kTermCount terms fits the first for objects of typical size.
constexpr std::array kWindowWidths{4.4, 3.2, 2.2};
constexpr Index kTermCount = 7;
constexpr Index kMinWindowLength = 8;
// A bin that fits in no window is bisected this often, which bounds the cost of any sweep.
constexpr int kMaxBisections = 2;
// A fit this close is below the error of the field model, whatever its residual looks like.
constexpr double kNegligibleResidual = 1e-3;
// The ringing of a lossless enclosure aliases into a white residual of more than this level.
constexpr double kMaxEnclosedNoise = 0.1;
// A frequency whose squared residual exceeds this multiple of the median is down-weighted.
constexpr float kOutlierRatio = 3;

/// A weighted least-squares fit of one polynomial per reading. Arrays are (frequency, reading).
struct PolynomialFit {
  Eigen::ArrayXXf real_residual, imaginary_residual;
  /// Of each fitted value, where a reading of weight 1 has variance 1.
  Eigen::ArrayXXf variance;
};

// Stieltjes's recurrence gives each reading the polynomials that are orthonormal under its weights.
PolynomialFit fit_polynomials(const Eigen::ArrayXf& x, const Eigen::ArrayXXcf& values,
                              const Eigen::ArrayXXf& squared_weights, Index term_count) {
  PolynomialFit fit{values.real(), values.imag(), Eigen::ArrayXXf::Zero(x.size(), values.cols())};
  Eigen::ArrayXf previous, current, weighted;
  for (Index reading = 0; reading < values.cols(); ++reading) {
    const auto weights = squared_weights.col(reading);
    auto real = fit.real_residual.col(reading), imaginary = fit.imaginary_residual.col(reading);
    if ((weights > 0).count() <= term_count) {
      real = imaginary = 0;
      fit.variance.col(reading) = weights.inverse();
      continue;
    }
    previous.setZero(x.size());
    current.setOnes(x.size());
    for (Index term = 0; term < term_count; ++term) {
      const float norm = std::sqrt((weights * current.square()).sum());
      current *= 1 / norm;
      weighted = weights * current;
      real -= (weighted * real).sum() * current;
      imaginary -= (weighted * imaginary).sum() * current;
      fit.variance.col(reading) += current.square();
      previous = (x - (weighted * current * x).sum()) * current - norm * previous;
      previous.swap(current);
    }
  }
  return fit;
}

class SweepCompressor {
 public:
  /// `sweep` holds the frequencies of one scan, ascending.
  SweepCompressor(std::vector<const FrequencyData*> sweep, const Grid& grid)
      : sweep_(std::move(sweep)), setup_(sweep_[0]->get_setup()), delays_(setup_, grid) {
    positions_.push_back(0);
    for (Index i = 1; i < std::ssize(sweep_); ++i) {
      // Differences of the wavenumber would amplify the noise in a tabulated background.
      const double phase = delays_.get_band_limit() * get_wavenumber(i).real() *
                           (1 - sweep_[i - 1]->frequency / sweep_[i]->frequency);
      const double log_ratio = std::log(sweep_[i]->frequency / sweep_[i - 1]->frequency);
      positions_.push_back(positions_.back() +
                           std::max(phase / kBinPhase, log_ratio / std::log(kBinFrequencyRatio)));
    }
  }

  /// A frequency that stands for a bin, and the number of frequencies that its data average.
  struct Node {
    FrequencyData frequency;
    double averaged_count = 1;
  };

  std::vector<Node> compress() const {
    const Index bin_count = std::ceil(std::max(kMinBinCount, positions_.back()));
    const double width = positions_.back() * (1 + 1e-9) / bin_count;
    if (std::ssize(sweep_) < kMinSweepLength || width == 0) return copy_nodes(0, sweep_.size());
    std::vector<std::vector<Node>> bins(bin_count);
    parallel_for(bin_count, [&](Index i) { bins[i] = compress_bin((i + 0.5) * width, width, 0); });
    std::vector<Node> nodes;
    for (std::vector<Node>& bin : bins) std::ranges::move(bin, std::back_inserter(nodes));
    return nodes;
  }

 private:
  struct Range {
    Index begin, end;
    Index size() const { return end - begin; }
  };

  Complex get_wavenumber(Index i) const { return setup_.wavenumber(sweep_[i]->index); }
  Index find_position(double position) const {
    return std::ranges::lower_bound(positions_, position) - positions_.begin();
  }
  Range find_range(double center, double width) const {
    return {find_position(center - width / 2), find_position(center + width / 2)};
  }
  /// Shifted to stay within the sweep.
  Range find_window(double center, double width) const {
    const double margin = std::min(width, positions_.back()) / 2;
    return find_range(std::clamp(center, margin, positions_.back() - margin), width * (1 + 1e-9));
  }

  std::vector<Node> copy_nodes(Index begin, Index end) const {
    std::vector<Node> nodes;
    for (Index i = begin; i < end; ++i) nodes.push_back({*sweep_[i]});
    return nodes;
  }

  std::vector<Node> compress_bin(double center, double width, int depth) const {
    const Range bin = find_range(center, width);
    if (bin.size() <= 1) return copy_nodes(bin.begin, bin.end);
    for (double scale = 1;
         find_window(center, scale * width * kWindowWidths[0]).size() >= kMinWindowLength;
         scale /= 2.5) {
      for (const double ratio : kWindowWidths) {
        if (std::optional<Node> node = fit_window(bin, find_window(center, scale * ratio * width)))
          return {std::move(*node)};
      }
      if (depth < kMaxBisections) break;
    }
    if (depth == kMaxBisections) {
      const auto candidates = std::span(sweep_).subspan(bin.begin, bin.size());
      return {{**std::ranges::max_element(candidates, {}, [&](const FrequencyData* const& other) {
        return std::pair(other->count_readings(), -std::abs(&other - &candidates[bin.size() / 2]));
      })}};
    }
    std::vector<Node> nodes = compress_bin(center - width / 4, width / 2, depth + 1);
    std::ranges::move(compress_bin(center + width / 4, width / 2, depth + 1),
                      std::back_inserter(nodes));
    return nodes;
  }

  /// Nothing unless the fit leaves only white noise.
  std::optional<Node> fit_window(Range bin, Range window) const {
    const Index length = window.size(), term_count = std::min(kTermCount, length / 2);
    bin = {std::max(bin.begin, window.begin), std::min(bin.end, window.end)};
    if (length < kMinWindowLength || bin.size() < 1) return {};
    throw_if_cancelled();
    const double low = sweep_[window.begin]->frequency, high = sweep_[window.end - 1]->frequency;
    Eigen::ArrayXf x(length);
    Eigen::ArrayXXcf values(length, sweep_[0]->data.size());
    Eigen::ArrayXXf squared_weights(length, values.cols());
    for (Index row = 0; row < length; ++row) {
      const FrequencyData& frequency = *sweep_[window.begin + row];
      x[row] = (2 * frequency.frequency - low - high) / (high - low);
      values.row(row) = (frequency.data - frequency.reference_field)
                            .cwiseProduct(compute_phasors(window.begin + row).conjugate())
                            .reshaped();
      squared_weights.row(row) = frequency.weights.cwiseAbs2().reshaped();
    }

    // Interference or a narrow resonance spoils single frequencies, which Huber weights discount.
    const Eigen::ArrayXf reading_counts = (squared_weights > 0).cast<float>().rowwise().sum();
    Eigen::ArrayXf huber_weights = Eigen::ArrayXf::Ones(length);
    PolynomialFit fit;
    for (int pass = 0;; ++pass) {
      fit = fit_polynomials(x, values, squared_weights.colwise() * huber_weights, term_count);
      if (pass == 3) break;
      const Eigen::ArrayXf errors =
          (squared_weights * (fit.real_residual.square() + fit.imaginary_residual.square()))
              .rowwise()
              .sum() /
          reading_counts;
      std::vector<float> sorted(errors.begin(), errors.end());
      std::ranges::nth_element(sorted, sorted.begin() + length / 2);
      const float median = sorted[length / 2];
      if (errors.maxCoeff() <= kOutlierRatio * median || !(median > 0)) break;
      huber_weights = (errors > kOutlierRatio * median).select(median / errors, 1);
    }
    squared_weights.colwise() *= huber_weights;
    if (!is_white_noise(fit, values, squared_weights, term_count)) return {};

    // The most central frequency that is no outlier.
    const auto get_rank = [&](Index i) {
      return std::pair(huber_weights[i - window.begin] < 1,
                       std::abs(2 * i + 1 - bin.begin - bin.end));
    };
    const Index chosen = std::ranges::min(std::views::iota(bin.begin, bin.end), {}, get_rank);
    const Index row = chosen - window.begin;
    if (huber_weights[row] < 1) return {};
    // Windows overlap, so a node counts for no more than the readings in its bin.
    const Eigen::ArrayXf bin_information =
        squared_weights.middleRows(bin.begin - window.begin, bin.size()).colwise().sum();
    const Eigen::ArrayXf information =
        bin_information.min(fit.variance.row(row).transpose().inverse());
    Eigen::ArrayXcf fitted = values.row(row);
    fitted.real() -= fit.real_residual.row(row);
    fitted.imag() -= fit.imaginary_residual.row(row);
    Node node{*sweep_[chosen], information.sum() / bin_information.sum() * bin.size()};
    FrequencyData& frequency = node.frequency;
    frequency.weights.reshaped() = information.sqrt();
    frequency.data.reshaped() = (information > 0)
                                    .select(fitted * compute_phasors(chosen).reshaped().array() +
                                                frequency.reference_field.reshaped().array(),
                                            0);
    return node;
  }

  // A fit to white noise leaves the correlation -term_count / length between neighbours. A bias as
  // large as the fitted values' own noise moves it by as much again.
  bool is_white_noise(const PolynomialFit& fit, const Eigen::ArrayXXcf& values,
                      const Eigen::ArrayXXf& squared_weights, Index term_count) const {
    const Index length = values.rows();
    Eigen::ArrayXXcf residual(length, values.cols());
    residual.real() = fit.real_residual * squared_weights.sqrt();
    residual.imag() = fit.imaginary_residual * squared_weights.sqrt();
    const double energy = residual.matrix().squaredNorm();
    const double level = std::sqrt(energy / (squared_weights * values.abs2()).sum());
    if (level <= kNegligibleResidual) return true;
    if (level > kMaxEnclosedNoise && setup_.enclosure.index() > 0) return false;
    const Complex correlation =
        Complex(
            (residual.topRows(length - 1) * residual.bottomRows(length - 1).conjugate()).sum()) /
        energy;
    const double expected = double(term_count) / length;
    const double standard_error = std::sqrt(residual.abs2().square().sum() / 2) / energy;
    return std::abs(correlation + expected) <= 0.7 * expected + 2 * standard_error;
  }

  Eigen::MatrixXcf compute_phasors(Index i) const {
    return delays_.compute_phasors(get_wavenumber(i)).cast<Complex32>();
  }

  std::vector<const FrequencyData*> sweep_;
  const Setup& setup_;
  AntennaDelays delays_;
  std::vector<double> positions_;  // of each frequency, in bins of the largest width
};

}  // namespace

CompressedSweep compress_sweep(std::span<const FrequencyData> frequencies, const Grid& grid) {
  std::vector<const OperatorCache*> scans;
  std::map<const OperatorCache*, std::vector<const FrequencyData*>> sweeps;
  for (const FrequencyData& frequency : frequencies) {
    if (!sweeps.contains(frequency.operators)) scans.push_back(frequency.operators);
    sweeps[frequency.operators].push_back(&frequency);
  }
  CompressedSweep result;
  double variance = 0, energy = 0;
  for (const OperatorCache* scan : scans) {
    for (SweepCompressor::Node& node : SweepCompressor(sweeps[scan], grid).compress()) {
      energy += node.frequency.compute_energy();
      variance += node.frequency.compute_energy() / node.averaged_count;
      result.frequencies.push_back(std::move(node.frequency));
    }
  }
  result.noise_ratio = std::sqrt(variance / energy);
  sort_frequencies(result.frequencies);
  normalize_weights(result.frequencies);
  return result;
}

}  // namespace sparsetomo
