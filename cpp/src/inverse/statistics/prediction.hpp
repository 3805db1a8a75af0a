// Full forward solves of a finished image.
#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

/// Roughly, the relative residual that `image` leaves at one frequency. The reference leaves 1.
double estimate_relative_residual(const FrequencyData& frequency, const Image& image,
                                  const Grid& grid);

/// Fills in the prediction of the maps in `result`, for the frequencies up to
/// `max_frequency`. The prediction at the others is 0. Returns false if a forward solve failed.
bool add_prediction(const Scan& scan, double max_frequency, Result& result);

/// Fills in `misfit` and `change_misfit` from that prediction, under the result's calibration.
void add_misfits(const Scan& scan, double max_frequency, Result& result);

/// The model that made that prediction.
const ScatteringModel& find_prediction_model(const FrequencyData& frequency, const Result& result);

/// The weighted residual of that prediction at one of the scan's frequencies.
Eigen::MatrixXcf compute_residual(const FrequencyData& frequency, const Result& result);

}  // namespace sparsetomo
