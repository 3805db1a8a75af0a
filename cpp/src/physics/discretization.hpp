#pragma once

#include "geometry/resampler.hpp"
#include "physics/scattering_model.hpp"

namespace sparsetomo {

/// From the contrast of an image, as means over its pixels, to the contrast of a ScatteringModel.
/// With several field components the map is nonlinear: the field normal to an edge sees the
/// harmonic mean of the permittivity, which is below the arithmetic one, so the contrast there is a
/// tensor.
class Discretization {
 public:
  /// `resampler` maps the image's grid to the model's.
  Discretization(Resampler resampler, const ScatteringModel& model)
      : resampler_(std::move(resampler)), model_(&model) {}

  /// The model's contrast. The Jacobian is taken at the last contrast given, or else at 0.
  Eigen::VectorXcf update(const Eigen::VectorXcf& contrast);
  Eigen::VectorXcf apply_jacobian(const Eigen::VectorXcf& change) const;
  Eigen::VectorXcf apply_adjoint(const Eigen::VectorXcf& gradient) const;
  /// About the diagonal of D^H diag(weights) D, with D the Jacobian and smooth weights.
  Eigen::VectorXf estimate_normal_diagonal(const Eigen::VectorXf& weights) const;

 private:
  /// The permittivity's relative differences along one axis.
  struct AxisDifferences {
    GridAxis axis;
    Eigen::ArrayXcf slope, curvature, inverse_sum;
  };

  /// Calls visit(entry, c, d, weight) for each entry (c, d) of the tensor at the pixels from
  /// `begin` to `end`, with `weight` the coefficient of its product of slopes.
  template <class Visit>
  void visit_entries(Index begin, Index end, Visit&& visit) const;
  /// Zeroes the real part where the permittivity was raised to its floor.
  Eigen::ArrayXcf mask_clamped_pixels(Eigen::ArrayXcf change) const;

  Resampler resampler_;
  const ScatteringModel* model_;
  // Of the last update, and empty with one component.
  std::vector<AxisDifferences> differences_;
  PixelMask is_clamped_;
  Eigen::ArrayXcf permittivity_, saturation_;
  Eigen::VectorXcf correction_;
};

}  // namespace sparsetomo
