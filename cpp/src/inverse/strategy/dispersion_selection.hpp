// When and how the default method estimates the object's own dispersion.
#pragma once

#include "inverse/strategy/inversion_state.hpp"

namespace sparsetomo {

OptionInfo make_dispersive_option();

/// The problem with a first estimate of the dispersion, from frequency hopping, in its material and
/// contrast maps.
Problem estimate_dispersion(const Problem& problem);

/// `estimate_dispersion` where dispersion is assumed, as in a dispersive background. Otherwise the
/// problem as it is.
Problem initialize_dispersion(const Problem& problem);

/// Whether `state` has found a dispersion that its initial guess was made without.
bool has_detected_dispersion(const Problem& problem, const InversionState& state);

/// Stores the dispersion of `state`, or else the problem's, and the choice "dispersive" in
/// `estimate`.
void record_dispersion(const Problem& problem, const InversionState& state, Estimate& estimate);

}  // namespace sparsetomo
