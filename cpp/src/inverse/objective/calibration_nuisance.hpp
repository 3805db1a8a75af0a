// The errors that remain in a calibration, as unknowns of the inversion.
#pragma once

#include "inverse/objective/data_term.hpp"

namespace sparsetomo {

/// The prior standard deviation of the drift that remains after that of `record` is divided out.
/// It is 0 for an array so large that its drift is better estimated between inversions.
double choose_drift_deviation(const CalibrationRecord& record);

/// Each antenna's drift; null if it is no unknown of this scan. `scan` must outlive the model.
///
/// The gains' common factor is estimated between inversions instead. Within one, each IRLS step
/// would shrink the image and raise the gain.
std::shared_ptr<const NuisanceModel> make_calibration_nuisance(const Scan& scan);

}  // namespace sparsetomo
