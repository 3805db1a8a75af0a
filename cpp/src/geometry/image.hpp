#pragma once

#include <Eigen/Core>
#include <complex>

namespace sparsetomo {

using Complex32 = std::complex<float>;

/// One complex value per pixel of a grid, in row order.
using Image = Eigen::VectorXcf;
using PixelMask = Eigen::Array<bool, Eigen::Dynamic, 1>;

/// An image's real and imaginary parts, interleaved, as the real vector that optimizers take.
inline auto view_real(Image& image) {
  return Eigen::VectorXf::Map(reinterpret_cast<float*>(image.data()), 2 * image.size());
}
inline auto view_real(const Image& image) {
  return Eigen::VectorXf::Map(reinterpret_cast<const float*>(image.data()), 2 * image.size());
}
inline auto view_complex(Eigen::VectorXf& vector) {
  return Image::Map(reinterpret_cast<Complex32*>(vector.data()), vector.size() / 2);
}
inline auto view_complex(const Eigen::VectorXf& vector) {
  return Image::Map(reinterpret_cast<const Complex32*>(vector.data()), vector.size() / 2);
}

/// Re(a^H b).
inline float compute_real_dot(const Image& a, const Image& b) {
  return view_real(a).dot(view_real(b));
}
inline float compute_peak(const Image& image) { return std::sqrt(image.cwiseAbs2().maxCoeff()); }

}  // namespace sparsetomo
