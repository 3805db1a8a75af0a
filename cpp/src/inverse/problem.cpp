#include "inverse/problem.hpp"

#include "runtime/require.hpp"

namespace sparsetomo {

Image resample_reference(const Measurement& data, const Material& material, const Grid& grid) {
  constexpr double kMinCoveredFraction = 0.97;
  if (!data.reference) return Image::Zero(grid.size());
  const Grid& own = *data.grid;
  const Image image = material.to_image(*data.reference, own);
  const Image resampled = compute_region_mask(grid).select(average_onto(image, own, grid), 0);
  const double fraction = resampled.cwiseAbs().sum() / image.cwiseAbs().sum() *
                          std::pow(grid.pixel / own.pixel, grid.get_rank());
  require(!(fraction < kMinCoveredFraction), "grid must cover the measurement's reference object");
  return resampled;
}

}  // namespace sparsetomo
