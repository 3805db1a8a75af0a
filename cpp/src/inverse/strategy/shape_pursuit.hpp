// Matching pursuit over shapes: explains an image by adding one shape at a time.
#pragma once

#include "inverse/parameterization/shapes.hpp"

namespace sparsetomo {

class ShapePursuit {
 public:
  /// With `discs_only`, a disc starts inside its region and not around it, which separates discs
  /// that overlap. Shapes are measured in pixels of `grid`.
  ShapePursuit(const Grid& grid, const Image& target, ValueBounds bounds, bool discs_only)
      : rasterizer_(grid, grid.pixel, 1),
        grid_(grid),
        target_(target),
        residual_(target),
        bounds_(bounds),
        discs_only_(discs_only) {}

  /// Adds a shape where the residual is largest, and refits. False if none reduces it much.
  bool add_shape();
  /// Whether little of some shape shows but a thin strip. Such a shape corrects the outline of
  /// another, so the object is not as simple as the model.
  bool has_thin_component() const;

  const ShapeModel& get_shapes() const { return shapes_; }
  /// The fraction of the target's squared norm that the shapes miss.
  float compute_residual_fraction() const {
    return residual_.squaredNorm() / target_.squaredNorm();
  }

 private:
  /// The best model with this box added, over outline types and layers. Only the pixels of `mask`
  /// are scored. Empty if none reduces the residual much.
  ShapeModel insert_shape(const Shape& box, const PixelMask& mask) const;

  Rasterizer rasterizer_;
  Grid grid_;
  Image target_, residual_;
  ValueBounds bounds_;
  bool discs_only_;
  ShapeModel shapes_;
};

}  // namespace sparsetomo
