#include "inverse/parameterization/regions.hpp"

namespace sparsetomo {

Vector RegionParameterization::fit_parameters(const Image& image) const {
  const Image means = basis_.apply_adjoint(image - reference_)
                          .cwiseQuotient(basis_.apply_adjoint(Image::Ones(image.size())));
  Vector parameters = Vector::Zero(image.size() + get_value_count());
  parameters.tail(get_value_count()) = view_real(means);
  return get_bounds().project(parameters);
}

Vector RegionParameterization::to_image(const Vector& parameters) {
  const Image uniform = expand_values(parameters);
  shift_ = parameters.head(uniform.size());
  laplacian_ = basis_.apply_laplacian(uniform);
  return view_real(Image(reference_ + uniform + laplacian_.cwiseProduct(shift_)));
}

Vector RegionParameterization::apply_jacobian(const Vector& direction) const {
  const Image uniform = expand_values(direction);
  return view_real(Image(uniform + basis_.apply_laplacian(uniform).cwiseProduct(shift_) +
                         laplacian_.cwiseProduct(direction.head(uniform.size()))));
}

Vector RegionParameterization::apply_adjoint(const Vector& image_gradient) const {
  const Image gradient = view_complex(image_gradient);
  Vector result(gradient.size() + get_value_count());
  result << laplacian_.conjugate().cwiseProduct(gradient).real(),
      view_real(
          basis_.apply_adjoint(gradient + basis_.apply_laplacian(gradient.cwiseProduct(shift_))));
  return result;
}

void RegionParameterization::add_normal_diagonal(const Vector& image_diagonal,
                                                 Vector& diagonal) const {
  const Image weights = view_complex(image_diagonal);
  diagonal.head(weights.size()) += laplacian_.real().cwiseAbs2().cwiseProduct(weights.real()) +
                                   laplacian_.imag().cwiseAbs2().cwiseProduct(weights.imag());
  diagonal.tail(get_value_count()) += view_real(basis_.apply_adjoint(weights));
}

BoxConstraints RegionParameterization::get_bounds() const {
  const Index pixel_count = reference_.size();
  BoxConstraints bounds = BoxConstraints::make_unbounded(pixel_count + get_value_count());
  const Vector lower = image_bounds_.lower - view_real(reference_),
               upper = image_bounds_.upper - view_real(reference_);
  for (Index pixel = 0; pixel < pixel_count; ++pixel) {
    if (lower.segment<2>(2 * pixel) == upper.segment<2>(2 * pixel))
      bounds.lower[pixel] = bounds.upper[pixel] = 0;
  }
  // A value may go as far as any of its label's pixels may.
  for (Index index = 0; index < get_value_count(); ++index) {
    float least = 0, greatest = 0;
    for (const auto& covered : basis_.get_pixels(index / 2)) {
      least = std::min(least, lower[2 * covered.pixel + index % 2]);
      greatest = std::max(greatest, upper[2 * covered.pixel + index % 2]);
    }
    bounds.lower[pixel_count + index] = least;
    bounds.upper[pixel_count + index] = greatest;
  }
  return bounds;
}

}  // namespace sparsetomo
