// Fields with the setup that they were measured in.
#pragma once

#include "sparsetomo/calibration_record.hpp"

namespace sparsetomo {

struct Measurement {
  Setup setup;
  /// The total field less the field in the empty background.
  FieldData scattered;
  /// Shaped like `scattered`: 0 where a reading was not measured, and best inversely proportional
  /// to its error. Empty means 1 everywhere.
  std::vector<Matrix<double>> weights{};
  /// The grid to image on when none is given, and the grid of `reference`.
  std::optional<Grid> grid{};
  /// A known object that is part of the scene. Methods start from it and image the change.
  std::optional<Maps> reference{};
  /// Set by `calibrate`. `setup` stays the nominal one.
  std::optional<CalibrationRecord> calibration{};
};

/// Throws std::invalid_argument naming the cause.
SPARSETOMO_API void check(const Measurement& data);

}  // namespace sparsetomo
