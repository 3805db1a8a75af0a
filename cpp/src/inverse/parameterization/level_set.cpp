#include "inverse/parameterization/level_set.hpp"

namespace sparsetomo {

LevelSetParameterization::LevelSetParameterization(const Grid& grid, Eigen::ArrayXi cells,
                                                   const Options& options)
    : options_(options),
      cells_(std::move(cells)),
      cell_count_(cells_.maxCoeff() + 1),
      filter_(Resampler::make_gaussian(grid, options.smoothing_length / grid.pixel)),
      region_(compute_region_mask(grid).cast<float>()) {}

Eigen::ArrayXf LevelSetParameterization::apply_filter(const Vector& parameters) const {
  return filter_.apply(parameters.head(cells_.size()).cast<Complex32>()).real();
}

Eigen::ArrayXcf LevelSetParameterization::expand_values(const Vector& parameters) const {
  const Vector values = options_.value_unit * parameters.tail(2 * cell_count_);
  return view_complex(values)(cells_);
}

Vector LevelSetParameterization::join_parameters(const Vector& coefficients,
                                                 Complex32 value) const {
  Vector parameters(cells_.size() + 2 * cell_count_);
  parameters << coefficients,
      view_real(Image(Image::Constant(cell_count_, value / options_.value_unit)));
  return parameters;
}

Vector LevelSetParameterization::make_parameters(const PixelMask& support, Complex32 value) const {
  return join_parameters(options_.sharpness * support.cast<float>(), value);
}

Vector LevelSetParameterization::replace_cell(Vector parameters, int cell,
                                              const LevelSetParameterization& source,
                                              const Vector& source_parameters) const {
  for (const Index pixel : list_pixels(cells_ == cell))
    parameters[pixel] = source_parameters[pixel];
  const Index first = cells_.size() + 2 * cell;
  parameters.segment<2>(first) =
      source.options_.value_unit / options_.value_unit * source_parameters.segment<2>(first);
  return parameters;
}

Vector LevelSetParameterization::to_image(const Vector& parameters) {
  values_ = expand_values(parameters);
  fill_fraction_ = region_ * (apply_filter(parameters) - options_.sharpness / 2).logistic();
  fill_derivative_ = fill_fraction_ * (1 - fill_fraction_);
  return view_real(Image(values_ * fill_fraction_));
}

Vector LevelSetParameterization::apply_jacobian(const Vector& direction) const {
  return view_real(Image(values_ * (fill_derivative_ * apply_filter(direction)) +
                         expand_values(direction) * fill_fraction_));
}

Vector LevelSetParameterization::apply_adjoint(const Vector& image_gradient) const {
  const Eigen::ArrayXcf gradient = view_complex(image_gradient);
  Image value_gradient = Image::Zero(cell_count_);
  for (Index pixel = 0; pixel < gradient.size(); ++pixel)
    value_gradient[cells_[pixel]] += options_.value_unit * fill_fraction_[pixel] * gradient[pixel];
  Vector result(cells_.size() + 2 * cell_count_);
  result << apply_filter(fill_derivative_ * (values_.conjugate() * gradient).real()).matrix(),
      view_real(value_gradient);
  return result;
}

BoxConstraints LevelSetParameterization::get_bounds() const {
  const BoxConstraints coefficients = BoxConstraints::make_unbounded(cells_.size());
  return {join_parameters(coefficients.lower, value_bounds.lower),
          join_parameters(coefficients.upper, value_bounds.upper)};
}

}  // namespace sparsetomo
