// Known conductors as part of the background, so that every method images the dielectrics around
// them.
#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

/// Runs `solve` with the conductors in the Green's function and their own field subtracted from the
/// data. `problem.frequencies[i].reference_field` must include that field. The estimate has no
/// change from the reference inside the conductors.
Estimate solve_around_conductors(Problem problem, const Conductors& conductors,
                                 const std::function<Estimate(const Problem&)>& solve);

/// The same for the metal of the measurement's reference object, if it has any.
Estimate solve_around_reference_metal(const Method& method, const Problem& problem,
                                      const Measurement& data);

/// The value for `Maps::metal`: the metal of the measurement's reference object, and the conductors
/// that the method found.
Matrix<std::uint8_t> draw_metal(const Estimate& estimate, const Measurement& data,
                                const Grid& grid);

}  // namespace sparsetomo
