// Neighbouring frequencies of a dense sweep carry almost the same information.
#pragma once

#include "inverse/frequency_data.hpp"

namespace sparsetomo {

struct CompressedSweep {
  /// Ascending, with normalized weights.
  std::vector<FrequencyData> frequencies;
  /// Their relative noise over that of the measured frequencies.
  double noise_ratio = 1;
};

/// Keeps about as many frequencies as an object on `grid` has degrees of freedom across the band.
/// Their data are local fits to the frequencies around them, which average the noise of those.
/// A scan with few or widely spaced frequencies is returned as it is.
CompressedSweep compress_sweep(std::span<const FrequencyData> frequencies, const Grid& grid);

}  // namespace sparsetomo
