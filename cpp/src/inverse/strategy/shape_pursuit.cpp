#include "inverse/strategy/shape_pursuit.hpp"

#include <algorithm>
#include <atomic>

#include "geometry/morphology.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/quadratic_term.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

using Points = Eigen::Matrix2Xf;

Points list_centers(const PixelMask& mask, const Rasterizer& rasterizer) {
  Points points(2, mask.count());
  for (Index i = 0; const Index pixel : list_pixels(mask))
    points.col(i++) = rasterizer.get_pixel_center(pixel);
  return points;
}

/// The smallest box around these pixels.
Shape find_bounding_box(const Points& points) {
  constexpr int kAngleCount = 12;
  constexpr float kMargin = 0.4f;  // From the outermost centres to the edge.
  Shape box{Outline::box, Vector(5)};
  float min_area = INFINITY;
  for (int i = 0; i < kAngleCount; ++i) {
    const float angle = i * kPi / (2 * kAngleCount);
    const Eigen::Matrix2f axes{{std::cos(angle), std::sin(angle)},
                               {-std::sin(angle), std::cos(angle)}};
    const Points rotated = axes.lazyProduct(points);
    const Eigen::Vector2f low = rotated.rowwise().minCoeff(), high = rotated.rowwise().maxCoeff();
    const Eigen::Array2f half = (high - low).array() / 2 + kMargin;
    if (half.prod() >= min_area) continue;
    min_area = half.prod();
    const Eigen::Vector2f center = axes.transpose() * (low + high) / 2;
    box.geometry << center.x(), center.y(), half.x(), half.y(), angle;
  }
  return box;
}

/// The square around the largest disc about one of these pixels that keeps clear of the boundary's.
Shape find_inscribed_disc(const Points& points, const Points& boundary) {
  Shape box{Outline::box, Vector::Zero(5)};
  for (const auto& point : points.colwise()) {
    const float radius =
        boundary.cols() ? std::sqrt((boundary.colwise() - point).colwise().squaredNorm().minCoeff())
                        : 1;
    if (radius > box.geometry[Shape::length]) box.geometry << point, radius, radius, 0;
  }
  return box;
}

Eigen::ArrayXf compute_smoothed_power(const Image& image, const Grid& grid, int pass_count) {
  Eigen::ArrayXf power = apply_box_filter(image.real(), grid, pass_count).square();
  if (!image.imag().isZero(0)) power += apply_box_filter(image.imag(), grid, pass_count).square();
  return power;
}

bool may_overlap(const Shape& a, const Shape& b) {
  return (a.geometry.head<2>() - b.geometry.head<2>()).norm() <
         a.compute_bounding_radius() + b.compute_bounding_radius() + 1;
}

}  // namespace

bool ShapePursuit::add_shape() {
  // Smoothing cancels the strips that lie along edges already modelled.
  Index seed;
  if (!(compute_smoothed_power(residual_, grid_, 2).maxCoeff(&seed) > 0)) return false;

  // The seed's region: pixels of its material, which the model misses in the same way.
  const float height = std::norm(residual_[seed]);
  PixelMask region =
      flood_fill((target_.array() - target_[seed]).abs2() <= tuning.shape_value_spread * height &&
                     (residual_.array() * std::conj(residual_[seed])).real() >=
                         tuning.shape_residual_level * height,
                 {seed}, grid_);
  // The material may continue beneath the shapes that it surrounds.
  if (discs_only_)
    region = region || (fill_holes(region, grid_) &&
                        dilate_mask(target_.array() != residual_.array(), grid_));
  const Points points = list_centers(region, rasterizer_);
  Shape box = discs_only_
                  ? find_inscribed_disc(
                        points, list_centers(dilate_mask(region, grid_) && !region, rasterizer_))
                  : find_bounding_box(points);
  box.value = target_[seed];
  for (Index pixel = 0; discs_only_ && pixel < region.size(); ++pixel)
    region[pixel] = (rasterizer_.get_pixel_center(pixel) - box.geometry.head<2>()).norm() <
                    box.geometry[Shape::length];

  // What later shapes will explain must not attract this one.
  ShapeModel best =
      insert_shape(box, dilate_mask(region, grid_) || residual_.array().abs2() < 0.03f * height);
  if (best.empty()) return false;
  shapes_ = std::move(best);
  residual_ = target_ - rasterizer_.rasterize_shapes(shapes_);
  return true;
}

ShapeModel ShapePursuit::insert_shape(const Shape& box, const PixelMask& mask) const {
  struct Trial {
    ShapeModel shapes;
    bool is_disc;
    double score = 0;
  };
  std::vector<Trial> trials;
  for (const Outline outline : {Outline::disc, Outline::ellipse, Outline::box}) {
    const bool is_disc = outline == Outline::disc;
    if (discs_only_ && !is_disc) break;
    Shape shape{outline, box.geometry.head(is_disc ? 3 : 5), box.value};
    if (is_disc)
      shape.geometry[Shape::length] =
          std::sqrt(box.geometry[Shape::length] * box.geometry[Shape::width]);
    for (Index layer = 0; layer <= std::ssize(shapes_); ++layer) {
      if (layer > 0 && !may_overlap(shape, shapes_[layer - 1])) continue;
      ShapeModel& shapes = trials.emplace_back(shapes_, is_disc).shapes;
      shapes.insert(shapes.begin() + layer, shape);
    }
  }

  DiagonalQuadraticTerm term(view_real(target_),
                             view_real(Image(Complex32(1, 1) * mask.cast<float>())));
  const double initial_cost = term.evaluate(view_real(Image(target_ - residual_)));
  parallel_for(std::ssize(trials), [&](Index i) {
    // The outlines with most parameters start first.
    Trial& trial = trials[trials.size() - 1 - i];
    DiagonalQuadraticTerm own_term = term;
    const double cost =
        fit_shapes(own_term, rasterizer_, bounds_, 0.003 * initial_cost, trial.shapes);
    // An ellipse or a box has two more parameters than a disc.
    trial.score = cost + (trial.is_disc ? 0 : tuning.outline_penalty * (initial_cost - cost));
  });
  Trial& best = *std::ranges::min_element(trials, {}, &Trial::score);
  return best.score < (1 - tuning.min_shape_gain) * initial_cost ? std::move(best.shapes)
                                                                 : ShapeModel();
}

bool ShapePursuit::has_thin_component() const {
  std::atomic<bool> is_thin = false;
  parallel_for(std::ssize(shapes_), [&](Index i) {
    ShapeModel others = shapes_;
    others.erase(others.begin() + i);
    const Image visible = target_ - residual_ - rasterizer_.rasterize_shapes(others);
    if (!(compute_smoothed_power(visible, grid_, 1).sum() > 0.5f * visible.squaredNorm()))
      is_thin = true;
  });
  return is_thin;
}

}  // namespace sparsetomo
