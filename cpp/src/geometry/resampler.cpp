#include "geometry/resampler.hpp"

#include <algorithm>

#include "kernels/dense.hpp"

namespace sparsetomo {
namespace {

constexpr Index kInterpolationRadius = 4;  // the interpolation kernel's half width, in pixels

/// Where the centre of old pixel `i` lies, counted in new pixels from the centre of the first.
double locate_pixel(Index i, Index old_count, Index new_count, double ratio) {
  return (i + 0.5 - 0.5 * old_count) * ratio + 0.5 * new_count - 0.5;
}

Eigen::MatrixXf make_overlap_matrix(Index old_count, Index new_count, double ratio, double shift) {
  return Eigen::MatrixXf::NullaryExpr(new_count, old_count, [&](Index j, Index i) {
    const double offset = locate_pixel(i, old_count, new_count, ratio) + shift - j;
    const double overlap = std::min(0.5, offset + ratio / 2) - std::max(-0.5, offset - ratio / 2);
    return overlap > 1e-9 ? float(overlap) : 0.f;
  });
}

Eigen::MatrixXf make_linear_matrix(Index old_count, Index new_count, double ratio) {
  return Eigen::MatrixXf::NullaryExpr(new_count, old_count, [&](Index j, Index i) {
    const double position =
        std::clamp(locate_pixel(j, new_count, old_count, 1 / ratio), 0.0, old_count - 1.0);
    return float(std::max(0.0, 1 - std::abs(position - i)));
  });
}

// A sinc under an exp(beta sqrt(1 - t^2)) window: within 0.5 % up to half the Nyquist frequency.
double compute_interpolation_weight(double offset) {
  constexpr double kShape = 5.8;
  const double t = offset / kInterpolationRadius;
  if (std::abs(offset) < 1e-9) return 1;
  if (std::abs(t) >= 1) return 0;
  return std::sin(kPi * offset) / (kPi * offset) * std::exp(kShape * (std::sqrt(1 - t * t) - 1));
}

// The object enters the data through integrals of chi f, with f a product of smooth fields.
// For pixel means chi_i of width h these are h sum chi_i (1 - d^2 / 24 + 3 d^4 / 640) f(x_i), with
// d the central difference.
// Interpolating f from the new grid's samples and collecting their weights gives this matrix.
Eigen::MatrixXf make_band_limited_matrix(Index old_count, Index new_count, double ratio) {
  Eigen::MatrixXf interpolation = Eigen::MatrixXf::Zero(new_count, old_count + 4);
  for (Index i = -2; i < old_count + 2; ++i) {
    auto weights = interpolation.col(i + 2);
    const double position = locate_pixel(i, old_count, new_count, ratio);
    const auto nearest = static_cast<Index>(std::lround(position));
    for (Index j = nearest - kInterpolationRadius; j <= nearest + kInterpolationRadius; ++j) {
      const float weight = compute_interpolation_weight(position - j);
      // Past an end, f continues by point reflection in the last sample, which keeps its slope.
      const Index end = std::clamp<Index>(j, 0, new_count - 1);
      weights[end] += 2 * weight;
      weights[std::clamp<Index>(2 * end - j, 0, new_count - 1)] -= weight;
    }
    weights /= weights.sum();
  }
  const auto get_shifted = [&](Index by) { return interpolation.middleCols(2 + by, old_count); };
  const Eigen::MatrixXf second = get_shifted(-1) - 2 * get_shifted(0) + get_shifted(1);
  const Eigen::MatrixXf fourth = get_shifted(-2) - 2 * get_shifted(0) + get_shifted(2) - 4 * second;
  return ratio * (get_shifted(0) - second / 24 + fourth * (3.f / 640));
}

Image transform_image(const std::vector<Eigen::MatrixXf>& matrices, const Image& image) {
  if (matrices.empty()) return image;
  Image result = transform_axes(matrices, image.real()).cast<Complex32>();
  if (!image.imag().isZero(0)) result.imag() = transform_axes(matrices, image.imag());
  return result;
}

}  // namespace

Grid make_field_grid(const Grid& grid, Index pixel_count) {
  Grid result = resize_grid(grid, pixel_count);
  if (result.radius) *result.radius += (result == grid ? 2.5 : kInterpolationRadius) * result.pixel;
  return result;
}

template <class MakeMatrix>
Resampler::Resampler(const Grid& from, const Grid& to, MakeMatrix make_matrix) {
  const Point offset = from.center - to.center;
  const double shifts[] = {offset.x, offset.y, offset.z};
  const std::vector<GridAxis> old_axes = get_axes(from), new_axes = get_axes(to);
  for (int axis = from.get_rank() - 1; axis >= 0; --axis) {
    matrices_.push_back(
        make_matrix(old_axes[axis].length, new_axes[axis].length, shifts[axis] / to.pixel));
    transposes_.push_back(matrices_.back().transpose());
  }
}

Resampler Resampler::make_area_average(const Grid& from, const Grid& to) {
  if (from == to) return {};
  return {from, to, [&](Index old_count, Index new_count, double shift) {
            return make_overlap_matrix(old_count, new_count, from.pixel / to.pixel, shift);
          }};
}

Resampler Resampler::make_linear(const Grid& from, const Grid& to) {
  return {from, to, [&](Index old_count, Index new_count, double) {
            return make_linear_matrix(old_count, new_count, from.pixel / to.pixel);
          }};
}

Resampler Resampler::make_band_limited(const Grid& from, const Grid& to) {
  return {from, to, [&](Index old_count, Index new_count, double) {
            return make_band_limited_matrix(old_count, new_count, from.pixel / to.pixel);
          }};
}

Resampler Resampler::make_smooth_interpolation(const Grid& from, const Grid& to) {
  if (from == to) return {};
  const double ratio = to.pixel / from.pixel;
  return {from, to, [&](Index old_count, Index new_count, double) -> Eigen::MatrixXf {
            return make_band_limited_matrix(new_count, old_count, ratio).transpose() / ratio;
          }};
}

Resampler Resampler::make_gaussian(const Grid& grid, double sigma) {
  return {grid, grid, [&](Index count, Index, double) {
            Eigen::ArrayXf taps = Eigen::ArrayXf::LinSpaced(count, 0, count - 1) / sigma;
            taps = (taps < 5).select((-0.5f * taps.square()).exp(), 0);
            taps /= 2 * taps.sum() - 1;
            return Eigen::MatrixXf(Eigen::MatrixXf::NullaryExpr(
                count, count, [&](Index j, Index i) { return taps[std::abs(j - i)]; }));
          }};
}

Image Resampler::apply(const Image& image) const { return transform_image(matrices_, image); }

Image Resampler::apply_adjoint(const Image& image) const {
  return transform_image(transposes_, image);
}

}  // namespace sparsetomo
