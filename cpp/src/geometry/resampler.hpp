// Images from one grid to another.
#pragma once

#include "geometry/grid.hpp"

namespace sparsetomo {

/// A grid for Resampler::make_band_limited to map onto: `resize_grid`, with a disc or ball widened
/// by the pixels that the interpolation kernel reaches.
Grid make_field_grid(const Grid& grid, Index pixel_count);

/// A linear map of images that acts on each axis separately.
class Resampler {
 public:
  /// The identity.
  Resampler() = default;

  /// Each new pixel is the mean of the old pixels that it overlaps.
  static Resampler make_area_average(const Grid& from, const Grid& to);

  /// Linear interpolation onto a concentric grid.
  static Resampler make_linear(const Grid& from, const Grid& to);

  /// Band-limited interpolation of pixel means onto a finer concentric grid.
  static Resampler make_smooth_interpolation(const Grid& from, const Grid& to);

  /// From pixel means to the samples, on a concentric grid no finer, that scatter a smooth field
  /// alike. It lets fields be solved on a grid that suits the wavelength, however fine the image
  /// is.
  static Resampler make_band_limited(const Grid& from, const Grid& to);

  /// Gaussian smoothing with standard deviation `sigma`, in pixels, and zeros beyond the grid.
  static Resampler make_gaussian(const Grid& grid, double sigma);

  Image apply(const Image& image) const;
  Image apply_adjoint(const Image& image) const;

 private:
  /// make_matrix(old count, new count, old centre less new centre in new pixels) for each axis.
  template <class MakeMatrix>
  Resampler(const Grid& from, const Grid& to, MakeMatrix make_matrix);

  std::vector<Eigen::MatrixXf> matrices_, transposes_;  // slowest axis first
};

inline Image average_onto(const Image& image, const Grid& from, const Grid& to) {
  return Resampler::make_area_average(from, to).apply(image);
}

}  // namespace sparsetomo
