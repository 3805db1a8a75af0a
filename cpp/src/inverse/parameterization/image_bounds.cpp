#include "inverse/parameterization/image_bounds.hpp"

#include "inverse/prior_knowledge.hpp"

namespace sparsetomo {

// Both bounds admit the background, which self-calibration may have moved past the user's.
Complex32 get_lower_bound(const Problem& problem) {
  const Complex limit = get_map_bounds(problem.settings).lower;
  const Complex32 value = problem.material.to_value(limit.real(), limit.imag());
  return {std::min(value.real(), 0.f), std::min(value.imag(), 0.f)};
}

Complex32 get_upper_bound(const Problem& problem) {
  const Complex limit = get_map_bounds(problem.settings).upper;
  const Complex32 value = problem.material.to_value(limit.real(), limit.imag());
  return {std::max(value.real(), 0.f), std::max(value.imag(), 0.f)};
}

BoxConstraints make_image_bounds(const Problem& problem, const Grid& grid, bool lossy) {
  const PixelMask region = compute_region_mask(grid);
  const auto fill_region = [&](Complex32 value) -> Vector {
    const Image image =
        region.select(Image::Constant(grid.size(), {value.real(), lossy ? value.imag() : 0}), 0);
    return view_real(image);
  };
  return {fill_region(get_lower_bound(problem)), fill_region(get_upper_bound(problem))};
}

bool is_initially_lossy(const Problem& problem) {
  const auto has_loss = [](const Image& image) { return !image.imag().isZero(0); };
  return problem.settings.get_or("lossy", problem.material.has_lossy_background() ||
                                              has_loss(problem.reference) ||
                                              (problem.start && has_loss(*problem.start)));
}

}  // namespace sparsetomo
