// The public entry points: input checks, and the operators that outlive a call.
#include <algorithm>

#include "inverse/calibrated_inversion.hpp"
#include "inverse/choose_grid.hpp"
#include "inverse/inversion.hpp"
#include "inverse/prior_knowledge.hpp"
#include "inverse/registry.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

void check_same_setup(const Setup& given, const Setup& expected) {
  const auto check_count = [](std::string_view name, Index count, Index expected_count) {
    require(count == expected_count, "data.setup differs from Solver.setup: ", name, " has ", count,
            " entries, expected ", expected_count);
  };
  check_count("frequencies", given.frequency_count(), expected.frequency_count());
  check_count("transmitters", given.transmitter_count(), expected.transmitter_count());
  check_count("receivers", given.receiver_count(), expected.receiver_count());
  require(given == expected, "data.setup differs from Solver.setup in its ",
          given.frequencies != expected.frequencies     ? "frequencies"
          : given.background != expected.background     ? "background"
          : given.polarization != expected.polarization ? "polarization"
          : given.enclosure != expected.enclosure       ? "enclosure"
                                                        : "antennas");
}

Grid select_grid(const Measurement& data, const std::optional<Grid>& grid) {
  return grid ? *grid : data.grid ? *data.grid : choose_grid(data);
}

std::vector<Result> solve_on_grid(std::span<const Measurement> measurements, const Grid& grid,
                                  const Options& options, const std::optional<Maps>& start) {
  const Measurement& first = measurements.front();
  const Method& method = find_method(options);
  const Settings settings(method.info, options);
  std::vector<CalibratedScan> scans;
  for (const Measurement& data : measurements) {
    check(data);
    check_prior_knowledge(settings, data.setup, grid);
    require(data.setup.background == first.setup.background &&
                (data.setup.frequencies == first.setup.frequencies ||
                 first.setup.background.permittivity.size() +
                         first.setup.background.conductivity.size() ==
                     2),
            "data[", scans.size(), "] has another background than data[0]");
    const auto get_reference = [](const Measurement& scan) {
      return scan.reference ? std::pair(scan.reference->permittivity.values,
                                        scan.reference->conductivity.values)
                            : std::pair<std::vector<double>, std::vector<double>>();
    };
    require(get_reference(data) == get_reference(first), "data[", scans.size(),
            "] has another reference object than data[0]");
    scans.emplace_back(data, OperatorProvider(data.setup, grid).get_operators(data));
  }
  return solve_calibrated(scans, grid, method, settings, start);
}

/// An object outside the grid can leave less than the model error that the test of fit allows.
bool may_miss_object(const Result& result) {
  constexpr double kMaxMisfitToNoise = 2;
  // A calibrated scan has model error, which a wider grid would fit with false objects.
  return (!result.calibration &&
          result.misfit > kMaxMisfitToNoise * result.noise_level.value_or(result.misfit)) ||
         std::ranges::any_of(result.diagnoses, [](const std::string& name) {
           return name == "grid_edge" || name == "poor_fit";
         });
}

}  // namespace

struct Solver::Plan {
  const Method& method;
  Settings settings;
  Grid grid;
  Setup setup;
  OperatorProvider operators;

  Plan(const Setup& given_setup, const Grid& given_grid, const Options& options)
      : method(find_method(options)),
        settings(method.info, options),
        grid(given_grid),
        setup(given_setup),
        operators(setup, grid) {}
};

Solver::Solver(const Setup& setup, const Grid& grid, const Options& options, const Hooks& hooks) {
  const RunScope scope(hooks);
  plan_ = std::make_shared<const Plan>(setup, grid, options);
  check_prior_knowledge(plan_->settings, setup, grid);
}

Result Solver::solve(const Measurement& data, const std::optional<Maps>& start,
                     const Hooks& hooks) const {
  const RunScope scope(hooks);
  check(data);
  check_same_setup(data.setup, plan_->setup);
  CalibratedScan scan(data, plan_->operators.get_operators(data));
  return std::move(
      solve_calibrated({&scan, 1}, plan_->grid, plan_->method, plan_->settings, start).front());
}

Result reconstruct(const Measurement& data, const std::optional<Grid>& grid, const Options& options,
                   const std::optional<Maps>& start, const Hooks& hooks) {
  return std::move(reconstruct_jointly({&data, 1}, grid, options, start, hooks).front());
}

std::vector<Result> reconstruct_jointly(std::span<const Measurement> measurements,
                                        const std::optional<Grid>& grid, const Options& options,
                                        const std::optional<Maps>& start, const Hooks& hooks) {
  const RunScope scope(hooks);
  require(!measurements.empty(), "data is empty: give at least one measurement");
  const Measurement& first = measurements.front();
  std::vector<Result> results =
      solve_on_grid(measurements, select_grid(first, grid), options, start);
  if (grid || first.grid || start || !may_miss_object(results.front())) return results;
  const Grid widest = choose_widest_grid(first);
  // Beyond this, the second inversion takes minutes; the first one's diagnoses then stand.
  constexpr Index kMaxWidenedPixelCount = 96 * 96;
  if (widest == results.front().grid || widest.size() > kMaxWidenedPixelCount) return results;
  std::vector<Result> wider = solve_on_grid(measurements, widest, options, start);
  return wider.front().misfit < kSignificantMisfitRatio * results.front().misfit
             ? std::move(wider)
             : std::move(results);
}

Result assess(const Measurement& data, const Grid& grid, const Maps& maps, const Hooks& hooks) {
  const RunScope scope(hooks);
  check(data);
  const CalibratedScan calibrated(data, OperatorProvider(data.setup, grid).get_operators(data));
  const Scan scan = calibrated.make_scan(true);
  return Inversion({&scan, 1}, grid).assess(maps);
}

}  // namespace sparsetomo
