// The object's own dispersion as nuisance parameters of the data term.
#pragma once

#include "inverse/objective/data_term.hpp"

namespace sparsetomo {

/// Gives the active frequencies of an evaluated `term` the contrast maps of `material`, makes
/// changes of its dispersion coefficients nuisance parameters, and evaluates the term at `x`.
void set_dispersive_material(FullWaveDataTerm& term, const Material& material, const Vector& x);

/// The material that was set, with the term's current estimate added to its coefficients. Nothing
/// if none was set.
std::optional<Material> estimate_dispersive_material(const FullWaveDataTerm& term);

/// A score test for an evaluated `term` without dispersion: twice the logarithm of the Bayes factor
/// for the dispersion profiles of `material`, at a fixed image, per real reading. Each frequency's
/// variance is that of its residual, so this is about the fraction that dispersion explains. Both
/// hypotheses allow each frequency a complex gain, so that a calibration error is no evidence.
double compute_dispersion_evidence(const FullWaveDataTerm& term, const Material& material);

}  // namespace sparsetomo
