// Initial guesses with another topology or cavity depth, for an outline in a local minimum.
#pragma once

#include "inverse/objective/outline_fit.hpp"

namespace sparsetomo {

/// One disc inside each of a body's `count` most prominent lobes.
OutlineScene split_body(const OutlineBody& body, int count);

/// The outline with its largest concavity replaced by a copy of the rest, scaled by `depth` about
/// the concavity's mouth. Nothing for an outline that is nearly convex.
std::optional<Contour> deepen_cavity(const Contour& outline, double depth);

}  // namespace sparsetomo
