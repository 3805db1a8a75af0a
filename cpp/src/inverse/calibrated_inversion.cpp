#include "inverse/calibrated_inversion.hpp"

#include "calibration/residual_corrections.hpp"
#include "inverse/objective/calibration_nuisance.hpp"
#include "inverse/registry.hpp"
#include "physics/antenna_model.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {
namespace {

constexpr double kBasisTolerance = 3e-4;
constexpr int kMaxRoundCount = 3;

/// The refined setup, but with the nominal positions if a refined one touches the imaged region.
Setup select_setup(const Measurement& data, const Grid& grid) {
  if (!data.calibration) return data.setup;
  Setup setup = data.calibration->setup;
  if (setup != data.setup && compute_clearance(grid, setup) <= 0) {
    setup.transmitters = data.setup.transmitters;
    setup.receivers = data.setup.receivers;
  }
  return setup;
}

std::vector<Scan> make_scans(std::span<const CalibratedScan> scans, bool updates_corrections) {
  std::vector<Scan> converted;
  for (const CalibratedScan& scan : scans) converted.push_back(scan.make_scan(updates_corrections));
  return converted;
}

/// Whether an image that was found under the record `used` would differ under `updated`. An
/// inversion whose drift had the prior `drift_deviation` has already allowed for some.
bool requires_refit(const CalibrationRecord& used, const CalibrationRecord& updated,
                    double drift_deviation) {
  constexpr double kMaxGainChange = 0.15;
  // Without a drift among the unknowns, as a fraction of the drift.
  constexpr double kMaxDriftChange = 0.3;
  if ((make_fault_mask(updated) && !make_fault_mask(used)).any()) return true;
  for (Index f = 0; f < std::ssize(updated.rejected); ++f) {
    const BoolArray is_rejected = to_array(updated.rejected[f]) != 0;
    if (used.rejected.empty() ? is_rejected.any()
                              : (is_rejected && to_array(used.rejected[f]) == 0).any())
      return true;
  }
  for (Index f = 0; f < std::ssize(updated.gain_correction); ++f) {
    const Complex previous = used.gain_correction.empty() ? 1 : used.gain_correction[f];
    if (std::abs(updated.gain_correction[f] / previous - 1.0) > kMaxGainChange) return true;
  }
  return compute_drift_change(updated, used.drift) >
         (drift_deviation > 0 ? 2 * drift_deviation
                              : kMaxDriftChange * compute_drift_change(updated, {}));
}

/// Takes over the records of `results`, and returns whether any of them requires a refit.
bool update_records(std::span<CalibratedScan> scans, const std::vector<Result>& results,
                    bool had_nuisance) {
  bool is_refit_required = false;
  for (Index i = 0; i < std::ssize(scans); ++i) {
    if (!scans[i].is_self_calibrated()) continue;
    const CalibrationRecord& used = scans[i].get_record();
    is_refit_required |= requires_refit(used, *results[i].calibration,
                                        had_nuisance ? choose_drift_deviation(used) : 0);
    scans[i].set_record(*results[i].calibration);
  }
  return is_refit_required;
}

/// Estimates the corrections with the reference object, or else no object, as the image. If a
/// change remains, it keeps only the drift of the faulty antennas.
void initialize_corrections(std::span<CalibratedScan> scans, const Grid& grid) {
  for (CalibratedScan& scan : scans) {
    if (!scan.is_self_calibrated()) continue;
    const Measurement& data = scan.get_uncorrected();
    const Setup& setup = data.setup;
    CalibrationRecord record = estimate_corrections(
        data, data.reference
                  ? simulate(*data.reference, *data.grid, data.calibration->setup).scattered
                  : FieldData(setup.frequency_count(),
                              {setup.receiver_count(), setup.transmitter_count()}));
    scan.set_record(record);
    const Scan corrected = scan.make_scan(false);
    if (Inversion({&corrected, 1}, grid).has_change())
      scan.set_record(keep_faulty_antennas(data, record));
  }
}

std::vector<Result> solve_until_consistent(std::span<CalibratedScan> scans, const Grid& grid,
                                           const Settings& settings,
                                           const std::optional<Maps>& start) {
  for (int round = 1;; ++round) {
    const std::vector<Scan> current = make_scans(scans, true);
    std::vector<Result> results =
        Inversion(current, grid).solve(get_registered_methods().front(), settings, start);
    if (!update_records(scans, results, true) || round == kMaxRoundCount) return results;
  }
}

}  // namespace

OperatorProvider::OperatorProvider(const Setup& nominal, const Grid& grid)
    : grid_(grid), setup_(nominal) {
  check(grid, nominal);
  operators_ = std::make_shared<const OperatorCache>(nominal, kBasisTolerance);
}

std::shared_ptr<const OperatorCache> OperatorProvider::get_operators(
    const Measurement& data) const {
  Setup setup = select_setup(data, grid_);
  const std::lock_guard lock(mutex_);
  if (setup != setup_) {
    check(grid_, setup);
    operators_ = std::make_shared<const OperatorCache>(setup, kBasisTolerance);
    setup_ = std::move(setup);
  }
  return operators_;
}

CalibratedScan::CalibratedScan(const Measurement& data,
                               std::shared_ptr<const OperatorCache> operators)
    : data_(&data), operators_(std::move(operators)) {
  if (data.calibration) set_record(*data.calibration);
}

void CalibratedScan::set_record(CalibrationRecord record) {
  record_ = std::move(record);
  if (is_self_calibrated()) corrected_ = apply_calibration(*data_, *record_);
}

Scan CalibratedScan::make_scan(bool updates_corrections) const {
  return {corrected_ ? &*corrected_ : data_, operators_.get(), record_ ? &*record_ : nullptr,
          updates_corrections && is_self_calibrated() ? data_ : nullptr};
}

std::vector<Result> solve_calibrated(std::span<CalibratedScan> scans, const Grid& grid,
                                     const Method& method, const Settings& settings,
                                     const std::optional<Maps>& start) {
  initialize_corrections(scans, grid);
  const Method& default_method = get_registered_methods().front();
  if (&method == &default_method) return solve_until_consistent(scans, grid, settings, start);

  const auto solve_as_corrected = [&] {
    const std::vector<Scan> current = make_scans(scans, false);
    return Inversion(current, grid).solve(method, settings, start);
  };
  std::vector<Result> results = solve_as_corrected();
  bool is_refit_required = false;
  for (Index i = 0; i < std::ssize(scans); ++i) {
    if (!scans[i].is_self_calibrated()) continue;
    const CalibrationRecord& used = scans[i].get_record();
    is_refit_required |=
        used.model == Calibration::multipath ||
        requires_refit(used, estimate_corrections(scans[i].get_uncorrected(), results[i].predicted),
                       0);
  }
  if (!is_refit_required) return results;
  solve_until_consistent(scans, grid, Settings(default_method.info, {}), start);
  return solve_as_corrected();
}

}  // namespace sparsetomo
