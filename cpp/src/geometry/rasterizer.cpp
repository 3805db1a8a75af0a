#include "geometry/rasterizer.hpp"

#include <algorithm>

namespace sparsetomo {
namespace {

constexpr float kDifferenceStep = 4e-3f;

/// A shape's signed distance from its edge, positive inside. It is exact near the edge.
class DistanceFunction {
 public:
  DistanceFunction(Outline outline, const Eigen::VectorXf& geometry)
      : outline_(outline), center_(geometry.head<2>()), length_(geometry[Shape::length]) {
    if (outline == Outline::disc) return;
    width_ = geometry[Shape::width];
    cosine_ = std::cos(geometry[Shape::angle]);
    sine_ = std::sin(geometry[Shape::angle]);
  }

  float evaluate(const Eigen::Vector2f& point) const {
    const Eigen::Vector2f offset = point - center_;
    if (outline_ == Outline::disc) return length_ - offset.norm();
    const float u = cosine_ * offset.x() + sine_ * offset.y(),
                v = cosine_ * offset.y() - sine_ * offset.x();
    if (outline_ == Outline::box) return std::min(length_ - std::abs(u), width_ - std::abs(v));
    // The level set over its gradient.
    const float a = 1 / (length_ * length_), b = 1 / (width_ * width_);
    const float uu = u * u * a + 1e-9f, vv = v * v * b, level = std::sqrt(uu + vv);
    return (1 - level) * level / std::sqrt(uu * a + vv * b);
  }

 private:
  Outline outline_;
  Eigen::Vector2f center_;
  float length_, width_ = 0, cosine_ = 1, sine_ = 0;
};

struct Layer {
  const Shape* shape;
  DistanceFunction distance;
  /// With each geometry parameter moved by kDifferenceStep; empty if no Jacobian is needed.
  std::vector<DistanceFunction> perturbed;
  float bounding_radius;
  Index first_column;
  // Of the current pixel and sample.
  bool is_on_edge = false;
  float coverage = 0;
  Complex32 value_beneath = 0;
};

}  // namespace

float Shape::compute_bounding_radius() const {
  if (outline == Outline::disc) return geometry[length];
  return outline == Outline::box ? std::hypot(geometry[length], geometry[width])
                                 : std::max(geometry[length], geometry[width]);
}

Image Rasterizer::rasterize_shapes(const ShapeModel& shapes,
                                   std::vector<SparseColumn>* jacobian) const {
  std::vector<Layer> layers;
  Index column_count = 0;
  for (const Shape& shape : shapes) {
    layers.push_back({&shape,
                      {shape.outline, shape.geometry},
                      {},
                      shape.compute_bounding_radius() + pixel_,
                      column_count});
    for (Index j = 0; jacobian && j < shape.geometry.size(); ++j)
      layers.back().perturbed.emplace_back(
          shape.outline,
          shape.geometry + kDifferenceStep * Eigen::VectorXf::Unit(shape.geometry.size(), j));
    column_count += shape.get_parameter_count();
  }
  if (jacobian) jacobian->assign(column_count, {});
  const float spacing = pixel_ / sample_count_;
  // The fraction of a sample that a straight edge at this distance covers.
  const auto compute_coverage = [&](float distance) {
    return std::clamp(distance / spacing + 0.5f, 0.f, 1.f);
  };
  const auto add_derivative = [&](Index column, int pixel, Complex32 value) {
    if (value == 0.f) return;
    SparseColumn& entries = (*jacobian)[column];
    if (entries.empty() || entries.back().first != pixel) entries.emplace_back(pixel, 0);
    entries.back().second += value;
  };

  Image image = Image::Zero(nx_ * ny_);
  std::vector<Layer*> present;
  const auto rasterize_pixel = [&](int pixel) {
    const Eigen::Vector2f center = get_pixel_center(pixel);
    present.clear();
    int count = 1;
    for (Layer& layer : layers) {
      if ((center - layer.shape->geometry.head<2>()).squaredNorm() >
          layer.bounding_radius * layer.bounding_radius)
        continue;
      const float distance = layer.distance.evaluate(center);
      layer.is_on_edge = std::abs(distance) < pixel_;
      if (layer.is_on_edge) count = sample_count_;
      if (distance > -pixel_) present.push_back(&layer);
    }
    const float weight = 1.f / (count * count);
    for (int sample = 0; !present.empty() && sample < count * count; ++sample) {
      const Eigen::Vector2f point =
          center + spacing * Eigen::Vector2f(sample % count - 0.5f * (count - 1),
                                             sample / count - 0.5f * (count - 1));
      Complex32 value = 0;
      for (Layer* layer : present) {
        layer->coverage = layer->is_on_edge ? compute_coverage(layer->distance.evaluate(point)) : 1;
        layer->value_beneath = value;
        value += layer->coverage * (layer->shape->value - value);
      }
      image[pixel] += weight * value;
      float visibility = weight;
      for (Index i = std::ssize(present) - 1; jacobian && i >= 0 && visibility > 0; --i) {
        const Layer& layer = *present[i];
        const Index geometry_size = std::ssize(layer.perturbed);
        for (Index j = 0; layer.coverage > 0 && layer.coverage < 1 && j < geometry_size; ++j) {
          const float slope =
              (layer.perturbed[j].evaluate(point) / spacing + 0.5f - layer.coverage) /
              kDifferenceStep;
          add_derivative(layer.first_column + j, pixel,
                         visibility * slope * (layer.shape->value - layer.value_beneath));
        }
        add_derivative(layer.first_column + geometry_size, pixel, visibility * layer.coverage);
        add_derivative(layer.first_column + geometry_size + 1, pixel,
                       {0, visibility * layer.coverage});
        visibility *= 1 - layer.coverage;
      }
    }
  };
  for (int row_start = 0; row_start < image.size(); row_start += nx_) {
    // The columns that any layer's bounding circle covers in this row.
    const Eigen::Vector2f origin = get_pixel_center(row_start);
    float first = nx_, last = -1;
    for (const Layer& layer : layers) {
      const Eigen::Vector2f offset = layer.shape->geometry.head<2>() - origin;
      if (!(std::abs(offset.y()) <= layer.bounding_radius)) continue;
      const float half_chord = std::sqrt(
          std::max(0.f, layer.bounding_radius * layer.bounding_radius - offset.y() * offset.y()));
      first = std::min(first, (offset.x() - half_chord) / pixel_);
      last = std::max(last, (offset.x() + half_chord) / pixel_);
    }
    for (int column = std::max(first, 0.f); column < nx_ && column <= last; ++column)
      rasterize_pixel(row_start + column);
  }
  return image;
}

}  // namespace sparsetomo
