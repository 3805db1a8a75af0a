// The choice between an image of dielectrics alone and one with perfect conductors.
#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

OptionInfo make_metal_option();

/// `solve` images dielectrics. Where the data show conductors, it runs with them in the background,
/// or not at all if they are the whole scene. docs/polarization-and-metal.md gives the steps.
Estimate solve_with_metal_search(const Problem& problem, Estimate (*solve)(const Problem&));

}  // namespace sparsetomo
