// A global search over homogeneous objects, for scatterers whose pixel images have local minima.
// It uses the lowest frequencies only, and no reference object.
#pragma once

#include "inverse/objective/data_term.hpp"

namespace sparsetomo {

/// The largest real part of an image value that a search on `grid` considers: that of the densest
/// common dielectric, or of the shortest wavelength that the grid samples.
float compute_max_search_value(const Problem& problem, const Grid& grid);

/// Supports are masks on an internal grid. Images are on the constructor's `grid`.
class HomogeneousSearch {
 public:
  HomogeneousSearch(const Problem& problem, const Grid& grid);

  /// Whether the region is few enough wavelengths across for a search of seconds.
  bool is_affordable() const;

  /// By the factorization method. The predictions of `data_term`, which has all frequencies active,
  /// stand in for the missing readings.
  PixelMask estimate_support(const FullWaveDataTerm& data_term) const;
  /// The support of the absorbing object that fits best, starting from `support`. It needs fewer
  /// antennas than the factorization method, but misses an object that is nearly transparent.
  PixelMask fit_absorber(const PixelMask& support) const;
  /// The pixels where `image` is large, and the holes that they enclose.
  PixelMask threshold_image(const Image& image) const;
  /// `support` without its center.
  PixelMask remove_core(const PixelMask& support) const;

  /// The best of many level-set fits, which start from `support` filled with different materials.
  /// Each connected component has its own material, which may be lossy. Nothing if no fit is on
  /// course to reach `residual_to_beat`.
  std::optional<Image> fit_objects(const PixelMask& support, double residual_to_beat) const;

 private:
  const Problem& problem_;
  Grid image_grid_, grid_;
};

}  // namespace sparsetomo
