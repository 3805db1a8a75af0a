#pragma once

#include "geometry/grid.hpp"

namespace sparsetomo {

/// The linear map from one value per label of a segmentation to an image. Each pixel gets the mean
/// over the labels that cover it.
class LabelBasis {
 public:
  /// Labels that cover none of the imaged region of `grid` are left out.
  LabelBasis(const Matrix<int>& labels, const Grid& label_grid, const Grid& grid);

  struct PixelFraction {
    Index pixel;
    float fraction;
  };

  Index get_label_count() const { return std::ssize(fractions_); }
  const std::vector<PixelFraction>& get_pixels(Index label) const { return fractions_[label]; }
  Image apply(const Image& values) const;
  Image apply_adjoint(const Image& image) const;
  /// For an image that is uniform in each label, it is 0 except at the outlines. There it is the
  /// change that moving the outline by one pixel would cause.
  Image apply_laplacian(const Image& image) const;
  /// The standard deviation of an outline's position due to the labels' staircase, in pixels of
  /// the image.
  float get_outline_deviation() const { return outline_deviation_; }

 private:
  Grid grid_;
  float outline_deviation_;
  std::vector<std::vector<PixelFraction>> fractions_;  // by label
};

}  // namespace sparsetomo
