// What calibration and self-calibration found out about a scanner.
#pragma once

#include <string>

#include "sparsetomo/setup.hpp"

namespace sparsetomo {

/// Which readings share one factor. Each frequency has its own factors.
enum class Calibration {
  pairs,  ///< A factor per pair, which cancels every cable, switch and antenna gain.
  views,  ///< A factor per transmitter, from the measured receiver most nearly opposite it.
  gain,   ///< One factor, by least squares.
  none,   ///< The readings already are the fields of unit sources.
  /// A gain per antenna, fitted to the incident scan with the antenna positions and the medium.
  antennas,
  /// A gain per antenna up to a common factor, which is an unknown of the inversion. For an
  /// incident scan that is dominated by paths that the model lacks.
  multipath,
  /// `antennas`, `pairs` or `multipath`, chosen from the incident scan.
  automatic,
};

/// One complex factor per antenna and frequency. A reading has the product of two.
struct AntennaFactors {
  Matrix<Complex> receivers{};     ///< (frequency, receiver). Empty means 1.
  Matrix<Complex> transmitters{};  ///< (frequency, transmitter). Empty means 1.
};

/// `calibrate` fills in what the incident scan determines. A reconstruction adds the rest: `drift`,
/// `gain_correction`, the faulty antennas and further `rejected` readings.
struct CalibrationRecord {
  /// Never `automatic`.
  Calibration model = Calibration::pairs;
  /// The setup with the refined positions, medium and wall. Methods use it in place of the nominal.
  Setup setup{};
  /// Instrument units per unit field. Empty for the models without antenna gains.
  AntennaFactors gains{};
  /// The gains during the total scan over those during the incident scan.
  AntennaFactors drift{};
  /// Prior standard deviation of the drift. With 0, no drift is estimated.
  double drift_tolerance = 0;
  /// Per frequency, the factor on the scattered field that the inversion found. Empty means 1.
  std::vector<Complex> gain_correction{};
  /// The calibrated incident scan, less the field of the reference object, so that the calibrated
  /// total scan is scattered + baseline. Empty if the inversion is to estimate no correction.
  FieldData baseline{};
  /// Shaped like the readings: not 0 for an outlier. Empty means none.
  std::vector<Matrix<std::uint8_t>> rejected{};
  /// Indices of the antennas that drifted far more than the others, or lost most readings.
  std::vector<Index> faulty_receivers{};
  std::vector<Index> faulty_transmitters{};
  /// The frequencies that hold only noise and are left out, in hertz.
  std::vector<double> excluded_frequencies{};
  /// The median relative residual of the incident scan under antenna gains and `setup`.
  std::optional<double> incident_residual{};
  /// Findings that a reconstruction repeats among its warnings.
  std::vector<std::string> warnings{};
};

}  // namespace sparsetomo
