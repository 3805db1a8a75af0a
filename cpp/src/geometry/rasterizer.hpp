// 2-D images of a few uniform shapes laid over each other, and their derivatives.
#pragma once

#include "geometry/grid.hpp"

namespace sparsetomo {

enum class Outline { disc, ellipse, box };

struct Shape {
  enum Parameter { x, y, length, width, angle };

  Outline outline = Outline::disc;
  /// The centre about the grid's and the half axes, in the rasterizer's unit, and the angle in
  /// radians. A disc has only the first three.
  Eigen::VectorXf geometry = Eigen::VectorXf::Zero(3);
  Complex32 value = 0;

  /// The geometry, then the real and the imaginary part of the value.
  Index get_parameter_count() const { return geometry.size() + 2; }
  /// The radius of a circle that holds it.
  float compute_bounding_radius() const;
};

/// From the bottom layer to the top.
using ShapeModel = std::vector<Shape>;

class Rasterizer {
 public:
  /// The non-zero derivatives of an image by one parameter.
  using SparseColumn = std::vector<std::pair<int, Complex32>>;

  /// A pixel on an edge is the mean of `sample_count` x `sample_count` points. `unit` is the length
  /// that shapes are measured in.
  Rasterizer(const Grid& grid, double unit, int sample_count)
      : nx_(grid.nx), ny_(grid.ny), pixel_(grid.pixel / unit), sample_count_(sample_count) {}

  /// If `jacobian` is given, it receives one column per parameter of each shape.
  Image rasterize_shapes(const ShapeModel& shapes,
                         std::vector<SparseColumn>* jacobian = nullptr) const;
  Eigen::Vector2f get_pixel_center(Index pixel) const {
    return {(pixel % nx_ - 0.5f * (nx_ - 1)) * pixel_, (pixel / nx_ - 0.5f * (ny_ - 1)) * pixel_};
  }

 private:
  Index nx_, ny_;
  float pixel_;
  int sample_count_;
};

}  // namespace sparsetomo
