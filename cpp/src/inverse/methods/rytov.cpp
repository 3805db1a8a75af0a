// The Rytov approximation (Devaney 1981) is linear in the complex phase of the total field:
//   E^i log(1 + E^s / E^i) = G_S diag(chi) E^i
// at the receivers. It holds for a large object of low contrast, seen from close by, however much
// that delays a wave, provided that the phase is unwrapped.
#include <algorithm>
#include <numeric>

#include "inverse/strategy/regularized_inversion.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

/// The receivers in the order of their bearing from the grid's centre.
std::vector<Index> sort_by_bearing(const Setup& setup, Point center) {
  std::vector<Index> order(setup.receiver_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index r) {
    return std::atan2(setup.receivers[r].y - center.y, setup.receivers[r].x - center.x);
  });
  return order;
}

/// log(ratio) round a ring of receivers, continuous from the least disturbed one outwards.
std::vector<Complex> unwrap_logarithm(const std::vector<Complex>& ratios) {
  const Index count = std::ssize(ratios);
  std::vector<Complex> logs(count);
  if (count == 0) return logs;
  const auto get_ratio = [&](Index i) { return ratios[(i + count) % count]; };
  // Neighbours count too, because a delay of a whole turn also brings the ratio back to 1.
  const auto compute_disturbance = [&](Index i) {
    return std::abs(get_ratio(i - 1) - 1.0) + std::abs(get_ratio(i) - 1.0) +
           std::abs(get_ratio(i + 1) - 1.0);
  };
  Index anchor = 0;
  for (Index i = 1; i < count; ++i)
    anchor = compute_disturbance(i) < compute_disturbance(anchor) ? i : anchor;
  logs[anchor] = std::log(get_ratio(anchor));
  // Two fronts advance, the one with the smaller jump first, so they meet at the worst jump.
  for (Index up = anchor, down = anchor; up - down + 1 < count;) {
    const Complex rise = std::log(get_ratio(up + 1) / get_ratio(up));
    const Complex fall = std::log(get_ratio(down - 1) / get_ratio(down));
    const bool upwards = std::abs(rise) < std::abs(fall);
    Index& front = upwards ? up : down;
    const Complex value = logs[(front + count) % count] + (upwards ? rise : fall);
    front += upwards ? 1 : -1;
    logs[(front + count) % count] = value;
  }
  return logs;
}

/// Replaces the data by E^i log(1 + E^s / E^i), about the reference object if there is one.
void convert_to_phase_data(FrequencyData& frequency, const Matrix<Complex>& incident,
                           const std::vector<Index>& order) {
  for (Index t = 0; t < frequency.data.cols(); ++t) {
    const auto get_known = [&](Index r) { return Complex(frequency.reference_field(r, t)); };
    const auto get_undisturbed = [&](Index r) { return incident(r, t) + get_known(r); };
    std::vector<Index> receivers;
    std::vector<Complex> ratios;
    for (const Index r : order) {
      // On its transmitter the incident field is infinite, and the reading needs no change.
      if (frequency.weights(r, t) == 0 || incident(r, t) == 0.0) continue;
      const Complex ratio =
          1.0 + (Complex(frequency.data(r, t)) - get_known(r)) / get_undisturbed(r);
      if (!std::isnormal(std::abs(ratio))) continue;
      receivers.push_back(r);
      ratios.push_back(ratio);
    }
    const std::vector<Complex> logs = unwrap_logarithm(ratios);
    for (Index i = 0; const Index r : receivers)
      frequency.data(r, t) = Complex32(get_known(r) + get_undisturbed(r) * logs[i++]);
  }
}

Estimate solve_rytov(const Problem& problem) {
  require(problem.grid.get_rank() == 2,
          "method 'rytov' is for 2-D scans only: it unwraps the phase along a ring of receivers");
  Problem phases = problem;
  std::map<const OperatorCache*, FieldData> incident;
  for (FrequencyData& frequency : phases.frequencies) {
    if (!incident.contains(frequency.operators))
      incident[frequency.operators] = incident_field(frequency.get_setup());
    convert_to_phase_data(frequency, incident[frequency.operators][frequency.index],
                          sort_by_bearing(frequency.get_setup(), problem.grid.center));
  }
  normalize_weights(phases.frequencies);
  return solve_regularized(phases, configure_tikhonov(phases, "rytov", Approximation::born));
}

}  // namespace

Method make_rytov_method() {
  return {{"rytov", "The Rytov approximation, for large objects of low contrast.",
           make_regularized_options()},
          solve_rytov,
          true};
}

}  // namespace sparsetomo
