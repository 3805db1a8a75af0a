#pragma once

#include "inverse/strategy/inversion_state.hpp"

namespace sparsetomo {

/// The number of entries of `problem.frequencies` at its lowest frequency.
Index count_lowest_frequencies(const Problem& problem);

/// Whether the options and the data leave the object's dispersion to be estimated.
bool allows_dispersion(const Problem& problem);

/// Call it before each of `iteration_count` Gauss-Newton iterations, with the data term evaluated
/// and its variances set. It moves the estimate of dispersion into the contrast maps. Without one,
/// it tests at some iterations whether the residual shows dispersion.
void update_dispersion(const Problem& problem, int iteration, int iteration_count,
                       InversionState& state);

}  // namespace sparsetomo
