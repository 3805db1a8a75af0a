#include "geometry/label_basis.hpp"

#include <set>

#include "geometry/finite_differences.hpp"
#include "geometry/resampler.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

// A uniform error of up to half a pixel has variance 1 / 12, which the outline's two sides share.
LabelBasis::LabelBasis(const Matrix<int>& labels, const Grid& label_grid, const Grid& grid)
    : grid_(grid), outline_deviation_(label_grid.pixel / grid.pixel / std::sqrt(24.0)) {
  const Resampler resampler = Resampler::make_area_average(label_grid, grid);
  const PixelMask region = compute_region_mask(grid);
  for (const int label : std::set(labels.values.begin(), labels.values.end())) {
    throw_if_cancelled();
    const PixelMask mask = Eigen::ArrayXi::Map(labels.values.data(), label_grid.size()) == label;
    const Eigen::ArrayXf fraction = resampler.apply(mask.cast<float>().cast<Complex32>()).real();
    std::vector<PixelFraction> covered;
    for (const Index pixel : list_pixels(region && fraction > 1e-4f))
      covered.push_back({pixel, fraction[pixel]});
    if (!covered.empty()) fractions_.push_back(std::move(covered));
  }
}

Image LabelBasis::apply(const Image& values) const {
  Image image = Image::Zero(grid_.size());
  for (Index label = 0; label < get_label_count(); ++label) {
    for (const auto [pixel, fraction] : fractions_[label]) image[pixel] += fraction * values[label];
  }
  return image;
}

Image LabelBasis::apply_adjoint(const Image& image) const {
  Image sums(get_label_count());
  for (Index label = 0; label < get_label_count(); ++label) {
    Complex sum = 0;
    for (const auto [pixel, fraction] : fractions_[label]) sum += fraction * image[pixel];
    sums[label] = Complex32(sum);
  }
  return sums;
}

Image LabelBasis::apply_laplacian(const Image& image) const {
  Image result = Image::Zero(image.size());
  for (const GridAxis axis : get_axes(grid_)) {
    const Image difference = compute_difference(image, axis);
    result += difference - shift_pixels(difference, axis, -1);
  }
  return result;
}

}  // namespace sparsetomo
