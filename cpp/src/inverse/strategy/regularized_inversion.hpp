// The classical regularized methods. Over images x within the bounds,
//   min |W (E^s - F(x))|^2 / (2 |W E^s|^2) + weight R(x - reference).
#pragma once

#include <functional>

#include "inverse/problem.hpp"
#include "regularization/difference_regularizer.hpp"

namespace sparsetomo {

enum class Approximation { none, born, extended_born };

struct RegularizedMethod {
  std::string_view name;
  /// Sets a majorizer of weight R at `change`. R must not depend on how finely an object is
  /// sampled.
  std::function<void(DifferenceRegularizer&, const Grid&, const Image& change, float weight)>
      set_majorizer;
  /// The weight that suits an error of this variance in each reading of data whose norm is 1, and
  /// an image of this root-mean-square size.
  std::function<double(double variance, double size)> choose_weight;
  /// Whether R applies to each step rather than to the image.
  bool damps_steps = false;
  Approximation approximation = Approximation::none;
  /// How often the majorizer is updated in each step.
  int reweighting_count = 3;
  /// Iterations stop once they move the image by less than this fraction of its norm.
  double step_tolerance = 0.01;
  /// The image is found on a grid this many times finer, and averaged.
  Index refinement = 1;
};

/// R(x) = (mean |x|^2 + length^2 mean |grad x|^2) / 2, with a length of at most a quarter of the
/// shortest wavelength.
RegularizedMethod configure_tikhonov(const Problem& problem, std::string_view name,
                                     Approximation approximation = Approximation::none);

/// Reads the options that `make_regularized_options` lists.
Estimate solve_regularized(const Problem& problem, const RegularizedMethod& method);
std::vector<OptionInfo> make_regularized_options();

}  // namespace sparsetomo
