#pragma once

#include "inverse/frequency_data.hpp"

namespace sparsetomo {

/// Whether the data differ from the field of `reference` by anything but noise. Noise is
/// uncorrelated between neighbouring receivers, and focuses no better than with random phases.
bool is_change_significant(const std::vector<FrequencyData>& frequencies, const Material& material,
                           const Grid& grid, const Image& reference);

}  // namespace sparsetomo
