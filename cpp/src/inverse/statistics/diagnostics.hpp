// Named diagnoses of an unreliable image, from its geometry and from the pattern of its residual.
#pragma once

#include "inverse/frequency_data.hpp"
#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo {

/// Appends an identifier to `result.diagnoses` and its message to `result.warnings`.
void add_diagnosis(Result& result, std::string_view identifier, std::string_view message);

/// The strongest change at the edge of the imaged region, over the strongest anywhere.
double compute_edge_level(const Image& change, const Grid& grid);

/// Adds "limited_aperture" and "few_readings" where the measured pairs cannot determine `change`,
/// however well it fits them.
void diagnose_sampling(const std::vector<FrequencyData>& frequencies, const Image& change,
                       const Grid& grid, Result& result);

/// The fraction of a weighted residual that a drift of the antennas explains, beyond what as many
/// arbitrary parameters would. `total` is the modelled total field.
double compute_drift_fraction(const FrequencyData& frequency, const Eigen::MatrixXcf& residual,
                              const Eigen::MatrixXcf& total);

}  // namespace sparsetomo
