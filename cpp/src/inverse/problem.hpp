// What a method is given, and what it gives back.
#pragma once

#include "inverse/frequency_data.hpp"
#include "inverse/settings.hpp"
#include "optimization/box_constraints.hpp"

namespace sparsetomo {

class NuisanceModel;

struct Problem {
  const Settings& settings;
  Material material;
  /// The user's grid, refined by a whole factor where that is too coarse for the frequencies.
  Grid grid;
  /// Ascending. There is at least one, and none is all zero.
  std::vector<FrequencyData> frequencies;
  /// The known object; 0 without one.
  Image reference;
  /// The user's initial guess.
  std::optional<Image> start{};
  /// Unknowns besides the image, which every full-wave data term of this problem includes.
  std::vector<std::shared_ptr<const NuisanceModel>> nuisance_models{};
  /// The factor by which `grid` is finer than the user's.
  Index refinement = 1;

  Index get_frequency_count() const { return std::ssize(frequencies); }
  bool has_reference() const { return !reference.isZero(0); }
  /// On a grid that covers the same region.
  Image get_reference(const Grid& target) const { return average_onto(reference, grid, target); }
  /// The user's initial guess, or else the reference.
  Image get_initial_image(const Grid& target) const {
    return average_onto(start.value_or(reference), grid, target);
  }
};

struct Estimate {
  /// On the problem's grid.
  Image image;
  /// The relative data residual after each iteration.
  std::vector<double> history{};
  /// What the method chose, under the names of the options that override it.
  Options choices{};
  /// The problem's material with the dispersion that the method found, if it looked for one.
  std::optional<Material> material{};
  /// The perfect conductors that the method found.
  Conductors conductors{};
};

struct Method {
  MethodInfo info;
  Estimate (*solve)(const Problem&);
  /// Whether it rests on a one-step approximation, which then explains a large misfit.
  bool is_approximation = false;
};

/// The measurement's reference object on any grid that covers it; 0 without one.
Image resample_reference(const Measurement& data, const Material& material, const Grid& grid);

}  // namespace sparsetomo
