// Polynomial interpolation in frequency at Leja points. Each next point lies where the error bound
// of the previous ones peaks, so its solve both tests the interpolant and extends it. A band that
// does not converge, as around a resonance, is bisected, and its halves reuse its solves.
#include "physics/sweep_interpolation.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "physics/antenna_delays.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// This many consecutive nodes, solved together, must all agree with the interpolant before them.
constexpr Index kTestNodeCount = 3;
constexpr Index kMinNodeCount = 3;
constexpr Index kMaxNodeCount = 30;
// A solved frequency is preferred to one whose error bound is at most this many times larger.
constexpr double kReusePreference = 4;

class SweepInterpolator {
 public:
  SweepInterpolator(const Setup& setup, const Grid& grid, std::span<const Maps> objects,
                    const SweepInterpolationOptions& options,
                    const std::function<void(Index)>& solve, std::span<FieldData> fields)
      : setup_(setup),
        delays_(setup, grid),
        objects_(objects),
        options_(options),
        solve_(solve),
        fields_(fields),
        is_solved_(setup.frequency_count()) {}

  /// `band` holds frequency indices, by ascending frequency.
  void fill_band(std::span<const Index> band) {
    const Index max_count = std::min(kMaxNodeCount, std::ssize(band) / 2);
    if (max_count < 2 * (kMinNodeCount + kTestNodeCount)) return solve_missing(band);
    // Fewer nodes than the band limit requires could pass the test by aliasing.
    const double phase = 0.5 * delays_.get_band_limit() *
                         std::abs(setup_.wavenumber(band.back()) - setup_.wavenumber(band.front()));
    const std::vector<Index> nodes = choose_nodes(band, max_count);
    for (Index count = kMinNodeCount + std::lround(phase);
         count + kTestNodeCount <= std::ssize(nodes); count += kTestNodeCount) {
      const std::span used = std::span(nodes).first(count + kTestNodeCount);
      solve_missing(used);
      if (predicts_fields(used.first(count), used.last(kTestNodeCount)) &&
          predicts_materials(used, band))
        return interpolate_missing(used, band);
    }
    fill_band(band.first(band.size() / 2));
    fill_band(band.subspan(band.size() / 2));
  }

 private:
  double get_frequency(Index f) const { return setup_.frequencies[f]; }

  void solve_missing(std::span<const Index> indices) {
    std::vector<Index> missing;
    for (const Index f : indices) {
      if (!std::exchange(is_solved_[f], true)) missing.push_back(f);
    }
    // The highest frequencies take longest.
    std::ranges::sort(missing, std::greater(), [&](Index f) { return get_frequency(f); });
    if (options_.is_parallel) {
      parallel_for(std::ssize(missing), [&](Index i) { solve_(missing[i]); });
    } else {
      std::ranges::for_each(missing, solve_);
    }
  }

  std::vector<Index> choose_nodes(std::span<const Index> band, Index count) const {
    Eigen::ArrayXd scores = Eigen::ArrayXd::NullaryExpr(
        band.size(), [&](Index i) { return is_solved_[band[i]] ? kReusePreference : 1; });
    std::vector<Index> nodes;
    for (Index best = 0; std::ssize(nodes) < count && scores.maxCoeff(&best) > 0;) {
      nodes.push_back(band[best]);
      scores /= scores[best];
      for (Index i = 0; i < scores.size(); ++i)
        scores[i] *= std::abs(get_frequency(band[i]) - get_frequency(nodes.back()));
    }
    return nodes;
  }

  std::vector<double> compute_lagrange_weights(std::span<const Index> nodes, Index f) const {
    std::vector<double> weights;
    for (const Index node : nodes) {
      double numerator = 1, denominator = 1;
      for (const Index other : nodes) {
        if (other == node) continue;
        numerator *= get_frequency(f) / get_frequency(other) - 1;
        denominator *= get_frequency(node) / get_frequency(other) - 1;
      }
      weights.push_back(numerator / denominator);
    }
    return weights;
  }

  /// In the row order of a Matrix.
  Eigen::ArrayXcd compute_phasors(Index f) const {
    return delays_.compute_phasors(setup_.wavenumber(f)).transpose().reshaped();
  }
  Eigen::Map<Eigen::ArrayXcd> view_field(Index object, Index f) const {
    std::vector<Complex>& values = fields_[object][f].values;
    return {values.data(), std::ssize(values)};
  }

  /// Calls consume(object, f, interpolated field) in parallel, for each object and target.
  void interpolate_fields(
      std::span<const Index> nodes, std::span<const Index> targets,
      const std::function<void(Index, Index, const Eigen::ArrayXcd&)>& consume) const {
    parallel_for(std::ssize(objects_), [&](Index object) {
      std::vector<Eigen::ArrayXcd> envelopes;
      for (const Index node : nodes)
        envelopes.emplace_back(view_field(object, node) * compute_phasors(node).conjugate());
      parallel_ranges(std::ssize(targets), 32, [&](Index begin, Index end) {
        for (const Index f : targets.subspan(begin, end - begin)) {
          Eigen::ArrayXcd sum = Eigen::ArrayXcd::Zero(envelopes[0].size());
          for (Index j = 0; const double weight : compute_lagrange_weights(nodes, f))
            sum += weight * envelopes[j++];
          consume(object, f, sum * compute_phasors(f));
        }
      });
    });
  }

  bool predicts_fields(std::span<const Index> nodes, std::span<const Index> tests) const {
    std::atomic<bool> is_accurate = true;
    interpolate_fields(nodes, tests, [&](Index object, Index f, const Eigen::ArrayXcd& field) {
      const auto solved = view_field(object, f);
      if (!((field - solved).matrix().norm() <= options_.tolerance * solved.matrix().norm()))
        is_accurate = false;
    });
    return is_accurate;
  }

  /// Materials given per frequency may be irregular between the nodes, where no solve sees it.
  bool predicts_materials(std::span<const Index> nodes, std::span<const Index> band) const {
    struct Table {
      std::function<Complex(Index)> get_value;
      double max_error;
    };
    const double permittivity = std::abs(setup_.background_permittivity(band[0]));
    std::vector<Table> tables;
    if (setup_.background.permittivity.size() + setup_.background.conductivity.size() > 2) {
      tables.push_back({[&](Index f) { return setup_.background_permittivity(f); },
                        options_.tolerance * permittivity});
    }
    for (const Maps& object : objects_) {
      for (const DispersionTerm& term : object.dispersion) {
        const auto [low, high] = std::ranges::minmax(term.amplitude.values);
        tables.push_back({[&term](Index f) { return term.response[f]; },
                          options_.tolerance * permittivity / std::max(-low, high)});
      }
    }
    return tables.empty() || std::ranges::all_of(band, [&](Index f) {
             const std::vector<double> weights = compute_lagrange_weights(nodes, f);
             return std::ranges::all_of(tables, [&](const Table& table) {
               Complex error = table.get_value(f);
               for (Index j = 0; const Index node : nodes)
                 error -= weights[j++] * table.get_value(node);
               return std::abs(error) <= std::abs(table.max_error);
             });
           });
  }

  void interpolate_missing(std::span<const Index> nodes, std::span<const Index> band) {
    std::vector<Index> missing;
    std::ranges::copy_if(band, std::back_inserter(missing),
                         [&](Index f) { return !is_solved_[f]; });
    interpolate_fields(nodes, missing, [&](Index object, Index f, const Eigen::ArrayXcd& field) {
      fields_[object][f] = {setup_.receiver_count(), setup_.transmitter_count()};
      view_field(object, f) = field;
    });
  }

  const Setup& setup_;
  AntennaDelays delays_;
  std::span<const Maps> objects_;
  const SweepInterpolationOptions& options_;
  const std::function<void(Index)>& solve_;
  std::span<FieldData> fields_;
  std::vector<char> is_solved_;
};

}  // namespace

void interpolate_sweep(const Setup& setup, const Grid& grid, std::span<const Maps> objects,
                       const SweepInterpolationOptions& options,
                       const std::function<void(Index)>& solve, std::span<FieldData> fields) {
  std::vector<Index> band(setup.frequency_count());
  std::iota(band.begin(), band.end(), 0);
  std::erase_if(band, [&](Index f) { return setup.frequencies[f] > options.max_frequency; });
  std::ranges::stable_sort(band, {}, [&](Index f) { return setup.frequencies[f]; });
  SweepInterpolator(setup, grid, objects, options, solve, fields).fill_band(band);
}

}  // namespace sparsetomo
