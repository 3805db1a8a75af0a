// The test of fit: the residual against the noise, which is estimated without the image, and
// against the model error that the calibration leaves plausible.
#pragma once

#include <functional>

#include "inverse/frequency_data.hpp"
#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo {

/// A `global` refit searches for the global minimum, and a `local` one only descends.
enum class RefitScope { local, global };
/// The relative residual that a refit leaves of other data, on a grid.
using RefitFunction = std::function<double(std::vector<FrequencyData>, const Grid&, RefitScope)>;

struct FitTest {
  /// With its corrections applied.
  const Scan& scan;
  /// Those of the scan that the method used.
  const std::vector<FrequencyData>& frequencies;
  /// The image less the reference object, on the result's grid.
  const Image& change;
  bool is_approximation;
  /// Called only to diagnose a failed test.
  const RefitFunction& refit;
};

/// From the prediction in `result`, sets `converged` and `noise_level`, and adds the diagnoses.
void evaluate_goodness_of_fit(const FitTest& test, Result& result);

/// For the maps on the user's pixels, after those on a finer grid passed with the relative residual
/// `fine_residual`: fails the result if averaging leaves much more of the data unexplained.
void evaluate_averaged_maps(const std::vector<FrequencyData>& frequencies, double fine_residual,
                            Result& result);

/// The median over the frequencies, which is robust to model error at the band edges.
double compute_median_residual(const std::vector<FrequencyData>& frequencies, const Result& result);

}  // namespace sparsetomo
