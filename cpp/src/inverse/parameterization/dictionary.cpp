#include "inverse/parameterization/dictionary.hpp"

#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

Grid find_atom_grid(Index pixel_count, const Grid& grid) {
  const int rank = grid.get_rank();
  const Index factor =
      std::max<Index>(1, std::lround(std::pow(double(grid.size()) / pixel_count, 1.0 / rank)));
  const Grid coarse{grid.ny / factor, grid.nx / factor, grid.pixel * factor, grid.center, {},
                    grid.nz / factor};
  if (coarse.size() == pixel_count && refine_grid(coarse, factor).size() == grid.size())
    return coarse;
  const Index side = std::lround(std::pow(pixel_count, 1.0 / rank));
  const Grid square = (rank == 2 ? Grid::square : Grid::cube)(side, get_extent(grid), grid.center);
  require(square.size() == pixel_count, "dictionary has ", pixel_count,
          " rows, but its atoms must be images of the grid's shape, or ",
          rank == 2 ? "square" : "cubic", " ones");
  return square;
}

}  // namespace

DictionaryParameterization::DictionaryParameterization(const Matrix<float>& dictionary,
                                                       const Grid& grid, bool lossy, Vector offset,
                                                       const BoxConstraints& bounds)
    : dictionary_(dictionary),
      lossy_(lossy),
      offset_(std::move(offset)),
      bounds_(bounds),
      is_unclipped_(bounds.compute_free_set()) {
  const Grid own = find_atom_grid(dictionary.rows, grid);
  Grid whole = grid;
  whole.radius.reset();
  // On a much finer grid, area weights would show the atoms' pixels as blocks.
  interpolates_ = own.pixel > 1.3 * grid.pixel;
  resampler_ = interpolates_ ? Resampler::make_band_limited(whole, own)
                             : Resampler::make_area_average(own, whole);
  Eigen::ArrayXf power = Eigen::ArrayXf::Zero(dictionary.cols);
  for (Index pixel = 0; pixel < dictionary.rows; ++pixel)
    power += Eigen::ArrayXf::Map(&dictionary(pixel, 0), dictionary.cols).square();
  require((power > 0).any(), "dictionary is all zero");
  // The second factor keeps an atom's norm at 1 on the grid.
  const float ratio =
      std::pow(own.pixel / grid.pixel, (interpolates_ ? 0.5 : -0.5) * grid.get_rank());
  scales_ = (power > 0).select(ratio * power.sqrt().inverse(), 0);
}

Vector DictionaryParameterization::synthesize_image(const Vector& code) const {
  Image sum = Image::Zero(dictionary_.rows);
  for (Index k = 0; k < code.size(); ++k) {
    if (code[k] == 0) continue;
    const Index atom = k % dictionary_.cols;
    const Complex32 factor = code[k] * scales_[atom] * (k == atom ? Complex32(1) : Complex32(0, 1));
    for (Index pixel = 0; pixel < sum.size(); ++pixel)
      sum[pixel] += factor * dictionary_(pixel, atom);
  }
  return view_real(interpolates_ ? resampler_.apply_adjoint(sum) : resampler_.apply(sum));
}

Vector DictionaryParameterization::to_image(const Vector& code) {
  const Vector unbounded = offset_ + synthesize_image(code), image = bounds_.project(unbounded);
  is_unclipped_ = (unbounded.array() == image.array()).select(bounds_.compute_free_set(), 0);
  return image;
}

Vector DictionaryParameterization::apply_jacobian(const Vector& direction) const {
  return synthesize_image(direction).cwiseProduct(is_unclipped_);
}

Vector DictionaryParameterization::apply_adjoint(const Vector& image_gradient) const {
  const Image masked = view_complex(image_gradient.cwiseProduct(is_unclipped_));
  const Image own = interpolates_ ? resampler_.apply(masked) : resampler_.apply_adjoint(masked);
  const auto transposed =
      Eigen::MatrixXf::Map(dictionary_.values.data(), dictionary_.cols, dictionary_.rows);
  Vector products(get_atom_count());
  for (Index part = 0; part <= lossy_; ++part) {
    const Vector values = part ? Vector(own.imag()) : Vector(own.real());
    products.segment(part * dictionary_.cols, dictionary_.cols) =
        (transposed * values).cwiseProduct(scales_);
  }
  return products;
}

}  // namespace sparsetomo
