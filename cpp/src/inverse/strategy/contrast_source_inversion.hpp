// The loop of the contrast-source methods: a conjugate-gradient step in the sources, then the
// image that fits them best. It never solves the forward problem.
#pragma once

#include <functional>

#include "inverse/objective/contrast_source_term.hpp"
#include "regularization/difference_regularizer.hpp"

namespace sparsetomo {

struct ContrastSourceMethod {
  std::string_view name;
  ContrastSourceModel model = {};
  /// Sets a regularizer of the image's change from the reference at each iteration, from that
  /// change, the cost, and the error that the state term implies in a pixel of the image.
  std::function<void(DifferenceRegularizer&, const Image& change, double cost, double error)>
      set_majorizer = {};
  /// Iterations stop once the cost falls by less than this fraction of the state term in each.
  double cost_tolerance = 0.01;
  /// The data's noise level. With it, the iterations also stop before they make an image of noise.
  std::optional<double> noise = {};
};

/// The noise level for ContrastSourceMethod. A change from a reference object may be nearly all
/// noise, so where the antennas are too few to tell, the residual of a Tikhonov fit stands in.
std::optional<double> find_stopping_noise_level(const Problem& problem);

/// Reads the options `iterations` and `lossy`.
Estimate invert_contrast_sources(const Problem& problem, const ContrastSourceMethod& method);

}  // namespace sparsetomo
