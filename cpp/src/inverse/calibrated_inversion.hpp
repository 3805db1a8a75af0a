// The outer loop of self-calibration: invert, estimate the corrections from the residual, and
// invert again if they changed.
#pragma once

#include <mutex>

#include "inverse/inversion.hpp"

namespace sparsetomo {

/// The operators of a nominal setup, and of the refined one that was asked for last.
class OperatorProvider {
 public:
  OperatorProvider(const Setup& nominal, const Grid& grid);

  /// For the setup that the methods use with `data`. Safe to call from several threads.
  std::shared_ptr<const OperatorCache> get_operators(const Measurement& data) const;

 private:
  Grid grid_;
  mutable Setup setup_;
  mutable std::shared_ptr<const OperatorCache> operators_;
  mutable std::mutex mutex_;
};

/// A measurement with its current calibration applied. Without a self-calibrated record it only
/// refers to the measurement, which must outlive it.
class CalibratedScan {
 public:
  CalibratedScan(const Measurement& data, std::shared_ptr<const OperatorCache> operators);

  const Measurement& get_uncorrected() const { return *data_; }
  bool is_self_calibrated() const { return record_ && !record_->baseline.empty(); }
  const CalibrationRecord& get_record() const { return *record_; }
  void set_record(CalibrationRecord record);
  /// With `updates_corrections`, each result's record is estimated again from its prediction.
  Scan make_scan(bool updates_corrections) const;

 private:
  const Measurement* data_;
  std::shared_ptr<const OperatorCache> operators_;
  std::optional<CalibrationRecord> record_;
  std::optional<Measurement> corrected_;
};

/// One result per scan. Corrections that need an image come from the default method, also for
/// another `method` whose own residual shows that there are any.
std::vector<Result> solve_calibrated(std::span<CalibratedScan> scans, const Grid& grid,
                                     const Method& method, const Settings& settings,
                                     const std::optional<Maps>& start);

}  // namespace sparsetomo
