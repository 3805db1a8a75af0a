#include "inverse/strategy/shape_selection.hpp"

#include "geometry/finite_differences.hpp"
#include "geometry/morphology.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/strategy/shape_pursuit.hpp"
#include "inverse/strategy/smooth_component.hpp"
#include "inverse/strategy/tuning.hpp"
#include "optimization/quadratic_term.hpp"

namespace sparsetomo {
namespace {

struct ShapeCandidate {
  ShapeModel shapes;
  float residual_fraction = 1;  // of the image, before the fit to the data
  /// Chi squared, less that of the pixels.
  double excess = INFINITY;

  double compute_information_criterion() const {
    double criterion = excess;
    for (const Shape& shape : shapes)
      criterion += tuning.shape_parameter_cost * shape.get_parameter_count();
    return criterion;
  }
};

struct GrowthLimits {
  /// The chi squared by which each shape must improve the fit.
  double threshold;
  /// The fraction of the image that shapes may miss and still be fitted to the data.
  float max_residual_fraction;
  Index max_shape_count;
};

ShapeCandidate grow_candidate(ShapePursuit pursuit, const Rasterizer& rasterizer,
                              ValueBounds bounds, ObjectiveTerm& data_model, GrowthLimits limits) {
  const double threshold = limits.threshold;
  ShapeCandidate best;
  while (best.excess > threshold && pursuit.add_shape()) {
    ShapeCandidate next{pursuit.get_shapes(), pursuit.compute_residual_fraction()};
    // The fit to the data is the expensive part, and waits until the shapes are near the image.
    if (next.residual_fraction < limits.max_residual_fraction) {
      next.excess =
          2 * fit_shapes(data_model, rasterizer, bounds, 0.15 * threshold, next.shapes, true);
      if (!(next.excess < best.excess - threshold)) break;
      // Far from a fit, a shape that the object really has brings it much nearer.
      if (next.excess > std::max(0.6 * best.excess, 3 * threshold)) return {};
    } else if (best.residual_fraction < tuning.max_shape_residual &&
               next.residual_fraction > 0.6 * best.residual_fraction) {
      return {};
    }
    // A thin shape is real if it alone turns a bad fit into a good one.
    const bool is_decisive = next.excess < threshold && best.excess > 10 * threshold;
    if (std::ssize(next.shapes) > limits.max_shape_count ||
        (!is_decisive && pursuit.has_thin_component()))
      return {};
    best = std::move(next);
    // One shape more than the limit only serves to show that a fit to the data is complete.
    if (std::ssize(best.shapes) == limits.max_shape_count && std::isinf(best.excess)) return {};
  }
  return best;
}

/// The chi squared that the most promising local part of `removed` would gain, if it were added to
/// the image where `data_term` was evaluated.
double compute_feature_evidence(const FullWaveDataTerm& data_term, const Image& removed) {
  constexpr int kRadius = 2;
  const Grid& grid = data_term.get_grid();
  const Image gradient = view_complex(data_term.compute_gradient(2 * grid.size()));
  Index center;
  apply_box_filter((gradient.array().conjugate() * removed.array()).real(), grid, kRadius)
      .minCoeff(&center);
  const Eigen::ArrayXf window = apply_box_filter(Vector::Unit(grid.size(), center), grid, kRadius);
  const Image feature = removed.array() * window;
  const double slope = std::min(0.f, compute_real_dot(feature, gradient));
  return slope == 0
             ? 0
             : slope * slope / view_real(feature).dot(data_term.apply_hessian(view_real(feature)));
}

/// The shapes for the pixels of `mask`, with all others held. None if the pixels are better.
ShapeSelection fit_object(const Problem& problem, const InversionState& state,
                          const PixelMask& mask) {
  const Grid& grid = state.data_term.get_grid();
  const Image reference = problem.get_reference(grid),
              change = mask.select(state.get_image() - reference, 0);
  const Complex32 lower = get_lower_bound(problem) -
                          Complex32(reference.real().maxCoeff(), reference.imag().maxCoeff());
  const Complex32 upper = get_upper_bound(problem) -
                          Complex32(reference.real().minCoeff(), reference.imag().minCoeff());
  const ValueBounds bounds{{lower.real(), state.lossy ? lower.imag() : 0},
                           {upper.real(), state.lossy ? upper.imag() : 0}};
  const Rasterizer rasterizer(grid, grid.pixel, 2);
  QuadraticModel data_model(state.data_term, view_real(change));

  // The pixels fit some of the noise and of the grid's error, and more as the data get cleaner, so
  // even the true shapes fit a little worse than they do.
  // A gain too small to justify one more shape does not justify the pixels either.
  const double allowed = std::max<double>(
      tuning.min_shape_chi_squared,
      tuning.shape_excess * std::sqrt(state.data_term.compute_energy() * change.squaredNorm() /
                                      (state.get_image() - reference).squaredNorm()));
  const double threshold = std::max<double>(tuning.min_shape_chi_squared, allowed / 3);
  // One object of several is worth the search only if it is plainly a shape or two.
  const bool is_whole_image = mask.all();
  // In a large object, that fraction would allow outlines that are several pixels off.
  const float edge_fraction =
      -compute_real_dot(change, apply_laplacian(change, get_axes(grid))) / change.squaredNorm();
  const float max_residual =
      std::min(tuning.max_shape_residual, edge_fraction / 4) / (is_whole_image ? 1 : 4);
  const auto grow = [&](bool discs_only) {
    return grow_candidate(
        {grid, change, bounds, discs_only}, rasterizer, bounds, data_model,
        {threshold, max_residual, is_whole_image ? Index(tuning.max_shape_count) : 2});
  };
  ShapeCandidate best = grow(true);
  // Other outlines cannot help where discs already match the pixels.
  if (best.residual_fraction > 0.005f) {
    ShapeCandidate other = grow(false);
    if (other.compute_information_criterion() < best.compute_information_criterion())
      best = std::move(other);
  }
  if (!(best.excess < 3 * allowed)) return {};

  // So far the scattering was linearized about the pixels. The full model decides.
  InversionState trial = state;
  trial.x = state.data_term.physical_bounds->project(
      state.x + view_real(Image(rasterizer.rasterize_shapes(best.shapes) - change)));
  trial.record_residual();
  if (!(trial.data_term.get_chi_squared() - state.data_term.get_chi_squared() < allowed) ||
      compute_feature_evidence(trial.data_term, view_complex(state.x - trial.x)) >
          std::max<double>(tuning.min_feature_chi_squared, allowed / 10))
    return {};
  return {std::move(best.shapes), mask, trial.get_residual()};
}

}  // namespace

bool has_uniform_regions(const Image& change) {
  const auto current = change.head(change.size() - 1).array(),
             next = change.tail(change.size() - 1).array();
  return 4 * (current == next && current != Complex32(0)).count() >
         (current != Complex32(0)).count();
}

ShapeSelection select_shapes(const Problem& problem, const InversionState& state,
                             const Eigen::ArrayXf& sharpness) {
  const Grid& grid = state.data_term.get_grid();
  const Image change = state.get_image() - problem.get_reference(grid);
  const auto fit_if_sharp = [&](const PixelMask& mask) {
    return average_sharpness(sharpness, change, mask, grid) > tuning.min_shape_sharpness
               ? fit_object(problem, state, mask)
               : ShapeSelection();
  };
  ShapeSelection selection = fit_if_sharp(PixelMask::Ones(grid.size()));
  if (!selection.shapes.empty()) return selection;

  const float level = tuning.object_level * compute_peak(change);
  std::vector<PixelMask> objects =
      find_connected_components(dilate_mask(change.array().abs2() > level * level, grid), grid);
  std::erase_if(objects, [&](const PixelMask& mask) {
    return mask.select(change, 0).matrix().norm() < tuning.object_level * change.norm();
  });
  if (objects.size() < 2 || objects.size() > tuning.max_shape_count) return {};
  selection.mask = PixelMask::Zero(grid.size());
  for (const PixelMask& mask : objects) {
    const ShapeSelection object = fit_if_sharp(mask);
    if (object.shapes.empty()) continue;
    selection.shapes.insert(selection.shapes.end(), object.shapes.begin(), object.shapes.end());
    selection.mask = selection.mask || mask;
    selection.residual = object.residual;
  }
  return selection;
}

Image insert_shapes(const ShapeSelection& selection, const Grid& grid, const Image& change,
                    const Grid& target) {
  if (selection.shapes.empty()) return change;
  const Image mask = average_onto(selection.mask.cast<float>().cast<Complex32>(), grid, target);
  const Rasterizer rasterizer(target, grid.pixel, std::ceil(4 * target.pixel / grid.pixel));
  return (mask.real().array() > 0.5f).select(0, change) +
         rasterizer.rasterize_shapes(selection.shapes);
}

}  // namespace sparsetomo
