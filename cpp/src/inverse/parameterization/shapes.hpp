#pragma once

#include "geometry/rasterizer.hpp"
#include "optimization/parameterization.hpp"

namespace sparsetomo {

/// The bounds on the real and the imaginary part of a shape's value.
struct ValueBounds {
  Complex32 lower, upper;
};

/// An image as the parameters of a ShapeModel with fixed outline types.
class ShapeParameterization final : public Parameterization {
 public:
  /// `rasterizer` must outlive it.
  ShapeParameterization(const Rasterizer& rasterizer, ShapeModel shapes, ValueBounds bounds)
      : rasterizer_(rasterizer), shapes_(std::move(shapes)), bounds_(bounds) {}

  /// Of the parameters converted last, or else the initial ones.
  const ShapeModel& get_shapes() const { return shapes_; }
  Vector get_parameters() const;

  Vector to_image(const Vector& parameters) override;
  Vector apply_jacobian(const Vector& direction) const override;
  Vector apply_adjoint(const Vector& image_gradient) const override;
  BoxConstraints get_bounds() const override;

 private:
  const Rasterizer& rasterizer_;
  ShapeModel shapes_;
  ValueBounds bounds_;
  Index pixel_count_ = 0;
  std::vector<Rasterizer::SparseColumn> jacobian_;
};

/// Lowers `term` over the shapes' parameters by a few Levenberg-Marquardt steps, until one gains
/// less than `cost_tolerance` or a fifth of the cost, and returns the cost. With `is_near_minimum`,
/// the Hessian is assembled only once.
double fit_shapes(ObjectiveTerm& term, const Rasterizer& rasterizer, ValueBounds bounds,
                  double cost_tolerance, ShapeModel& shapes, bool is_near_minimum = false);

}  // namespace sparsetomo
