#pragma once

#include "geometry/resampler.hpp"
#include "inverse/parameterization/shapes.hpp"

namespace sparsetomo {

/// An image of homogeneous objects with outlines of any shape and topology:
///   value of the pixel's cell * logistic(Gaussian filter of the coefficients - sharpness / 2).
/// The parameters are one coefficient per pixel, then the real and the imaginary part of each
/// cell's value, in units of `value_unit`.
class LevelSetParameterization final : public Parameterization {
 public:
  struct Options {
    /// The standard deviation of the filter, in metres.
    double smoothing_length;
    /// The initial difference between the coefficients inside and outside an object.
    float sharpness;
    float value_unit;
  };

  /// `cells` holds each pixel's cell index, counted from 0.
  LevelSetParameterization(const Grid& grid, Eigen::ArrayXi cells, const Options& options);

  ValueBounds value_bounds{};

  /// The parameters of `value` inside `support`.
  Vector make_parameters(const PixelMask& support, Complex32 value) const;
  /// `parameters` with the coefficients and the value of `cell` taken from `source_parameters`,
  /// which belong to a `source` with the same cells.
  Vector replace_cell(Vector parameters, int cell, const LevelSetParameterization& source,
                      const Vector& source_parameters) const;

  Vector to_image(const Vector& parameters) override;
  Vector apply_jacobian(const Vector& direction) const override;
  Vector apply_adjoint(const Vector& image_gradient) const override;
  BoxConstraints get_bounds() const override;

 private:
  /// Filters the leading, per-pixel entries of `parameters`. The filter is self-adjoint.
  Eigen::ArrayXf apply_filter(const Vector& parameters) const;
  Eigen::ArrayXcf expand_values(const Vector& parameters) const;
  Vector join_parameters(const Vector& coefficients, Complex32 value) const;

  Options options_;
  Eigen::ArrayXi cells_;
  Index cell_count_;
  Resampler filter_;
  Eigen::ArrayXf region_, fill_fraction_, fill_derivative_;
  Eigen::ArrayXcf values_;
};

}  // namespace sparsetomo
