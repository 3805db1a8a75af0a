#include "physics/material.hpp"

#include <algorithm>

#include "physics/constants.hpp"
#include "physics/metal/conductors.hpp"

namespace sparsetomo {
namespace {

// The width over which |x| is rounded, so that its derivative is 0 in the background.
constexpr float kMagnitudeSmoothing = 0.05f;

Eigen::ArrayXf compute_smooth_magnitude(const Image& image) {
  return (image.real().array().square() + kMagnitudeSmoothing * kMagnitudeSmoothing).sqrt();
}

Eigen::VectorXf compute_magnitude_slope(const Image& image) {
  return image.real().array() / compute_smooth_magnitude(image);
}

bool has_response(const DispersionTerm& term) {
  return std::ranges::any_of(term.response, [](Complex x) { return std::abs(x) > 1e-7; });
}

}  // namespace

Eigen::VectorXf compute_dispersion_amplitude(const Image& image, Index amplitude) {
  if (amplitude == 0) return image.real();
  if (amplitude == 1) return image.imag();
  return image.real().array().square() / (compute_smooth_magnitude(image) + kMagnitudeSmoothing);
}

Eigen::VectorXcf ContrastMap::apply(const Image& image) const {
  Eigen::VectorXcf contrast = image.unaryExpr(
      [*this](Complex32 x) { return real_unit * x.real() + imaginary_unit * x.imag(); });
  if (magnitude_unit != 0.f) contrast += magnitude_unit * compute_dispersion_amplitude(image, 2);
  return contrast;
}

Eigen::VectorXcf ContrastMap::apply_jacobian(const Image& image, const Image& change) const {
  Eigen::VectorXcf contrast = ContrastMap{real_unit, imaginary_unit}.apply(change);
  if (magnitude_unit != 0.f)
    contrast += magnitude_unit * compute_magnitude_slope(image).cwiseProduct(change.real());
  return contrast;
}

Image ContrastMap::apply_jacobian_adjoint(const Image& image,
                                          const Eigen::VectorXcf& contrast) const {
  Image gradient = apply_adjoint(contrast);
  if (magnitude_unit != 0.f) {
    gradient.real() +=
        compute_magnitude_slope(image).cwiseProduct((std::conj(magnitude_unit) * contrast).real());
  }
  return gradient;
}

Image ContrastMap::apply_adjoint(const Eigen::VectorXcf& contrast) const {
  return ContrastMap{{real_unit.real(), imaginary_unit.real()},
                     {real_unit.imag(), imaginary_unit.imag()}}
      .apply(contrast);
}

Image ContrastMap::apply_inverse(const Eigen::VectorXcf& contrast) const {
  const float determinant = (std::conj(real_unit) * imaginary_unit).imag();
  return ContrastMap{Complex32(imaginary_unit.imag(), -real_unit.imag()) / determinant,
                     Complex32(-imaginary_unit.real(), real_unit.real()) / determinant}
      .apply(contrast);
}

Material::Material(std::span<const Setup> setups, Dispersion dispersion) : dispersion_(dispersion) {
  double highest_frequency = 0;
  for (const Setup& setup : setups) {
    const auto [lowest, highest] = std::ranges::minmax_element(setup.frequencies);
    highest_frequency = std::max(highest_frequency, *highest);
    if (*lowest >= lowest_frequency_) continue;
    lowest_frequency_ = *lowest;
    const auto get_value = [&, index = lowest - setup.frequencies.begin()](const auto& values) {
      return values[values.size() > 1 ? index : 0];
    };
    permittivity_ = get_value(setup.background.permittivity);
    conductivity_ = get_value(setup.background.conductivity);
  }
  const double loss =
      compute_loss_per_conductivity(std::sqrt(lowest_frequency_ * highest_frequency));
  permittivity_unit_ = std::hypot(permittivity_, conductivity_ * loss);
  conductivity_unit_ = permittivity_unit_ / loss;
  // A relaxation is about a decade wide, so a few combine to any spectrum across the band.
  constexpr double kRelaxationRatio = 2.5;
  relaxation_frequencies_ = {lowest_frequency_};
  while (relaxation_frequencies_.back() < kRelaxationRatio * highest_frequency)
    relaxation_frequencies_.push_back(kRelaxationRatio * relaxation_frequencies_.back());
}

Complex32 Material::to_value(double permittivity, double conductivity) const {
  return Complex32((permittivity - permittivity_) / permittivity_unit_,
                   (conductivity - conductivity_) / conductivity_unit_);
}

Image Material::to_image(const Maps& maps, const Grid& grid) const {
  Image image = Image::Zero(grid.size());
  for (const Index pixel : list_pixels(compute_region_mask(grid))) {
    image[pixel] =
        to_value(maps.permittivity.values[pixel],
                 maps.conductivity.empty() ? conductivity_ : maps.conductivity.values[pixel]);
  }
  return replace_shielded_values(std::move(image), maps, grid);
}

// The bounds are applied again because rounding to single precision may have crossed them.
Maps Material::to_maps(const Image& image, const Grid& grid, const Setup& setup) const {
  const Matrix<double> zeros(grid.get_row_count(), grid.nx);
  const PixelMask region = compute_region_mask(grid);
  Maps maps{zeros, zeros};
  const Image masked = region.select(image, 0);
  for (Index pixel = 0; pixel < grid.size(); ++pixel) {
    const Complex32 x = masked[pixel];
    maps.permittivity.values[pixel] = std::max(1.0, permittivity_ + permittivity_unit_ * x.real());
    maps.conductivity.values[pixel] = std::max(0.0, conductivity_ + conductivity_unit_ * x.imag());
  }
  for (Index part = 0; part < kAmplitudeCount; ++part) {
    DispersionTerm term{zeros, {}};
    for (Index f = 0; f < setup.frequency_count(); ++f)
      term.response.push_back(compute_dispersion(setup, f)[part]);
    std::ranges::copy(compute_dispersion_amplitude(masked, part), term.amplitude.values.begin());
    if (has_response(term)) maps.dispersion.push_back(std::move(term));
  }
  if (!maps.dispersion.empty()) limit_dispersion(setup, maps);
  return maps;
}

void Material::limit_dispersion(const Setup& setup, Maps& maps) const {
  // The amplitude of this term removes a fraction of the background's dispersion.
  DispersionTerm removal{Matrix<double>(maps.permittivity.rows, maps.permittivity.cols), {}};
  for (Index f = 0; f < setup.frequency_count(); ++f)
    removal.response.push_back(-compute_dispersion_profiles(setup, f)[0]);
  bool is_limited = false;
  for (Index pixel = 0; pixel < std::ssize(maps.permittivity.values); ++pixel) {
    double scale = 1;
    for (Index f = 0; f < setup.frequency_count(); ++f) {
      Complex change = -removal.response[f];
      for (const DispersionTerm& term : maps.dispersion)
        change += term.amplitude.values[pixel] * term.response[f];
      const Complex margin(
          maps.permittivity.values[pixel] - 1,
          maps.conductivity.values[pixel] * compute_loss_per_conductivity(setup.frequencies[f]));
      const double tolerance = 1e-9 * permittivity_unit_;
      if (change.real() < -tolerance) scale = std::min(scale, -margin.real() / change.real());
      if (change.imag() < -tolerance) scale = std::min(scale, -margin.imag() / change.imag());
    }
    for (DispersionTerm& term : maps.dispersion) term.amplitude.values[pixel] *= scale;
    removal.amplitude.values[pixel] = 1 - scale;
    is_limited |= scale < 1;
  }
  if (is_limited && has_response(removal)) maps.dispersion.push_back(std::move(removal));
}

Eigen::VectorXcd Material::compute_dispersion_profiles(const Setup& setup, Index frequency) const {
  const double hertz = setup.frequencies[frequency];
  Eigen::VectorXcd profiles(count_dispersion_profiles());
  profiles[0] = setup.background_permittivity(frequency) -
                Complex(permittivity_, conductivity_ * compute_loss_per_conductivity(hertz));
  for (Index index = 1; const double relaxation : relaxation_frequencies_) {
    const Complex lowest = 1.0 / (1.0 - kI * lowest_frequency_ / relaxation);
    profiles[index++] =
        permittivity_unit_ * (1.0 / (1.0 - kI * hertz / relaxation) -
                              Complex(lowest.real(), lowest.imag() * lowest_frequency_ / hertz));
  }
  return profiles;
}

std::array<Complex, kAmplitudeCount> Material::compute_dispersion(const Setup& setup,
                                                                  Index frequency) const {
  const Eigen::VectorXcd profiles = compute_dispersion_profiles(setup, frequency);
  std::array<Complex, kAmplitudeCount> dispersion{};
  if (dispersion_ == Dispersion::proportional)
    dispersion[0] = profiles[0] * permittivity_unit_ / std::max(permittivity_ - 1, 1.0);
  for (Index index = 0; index < dispersion_coefficients.rows(); ++index) {
    for (Index part = 0; part < kAmplitudeCount; ++part)
      dispersion[part] += dispersion_coefficients(index, part) * profiles[index];
  }
  return dispersion;
}

ContrastMap Material::make_contrast_map(const Setup& setup, Index frequency) const {
  const auto [real_change, imaginary_change, magnitude_change] =
      compute_dispersion(setup, frequency);
  const Complex background = setup.background_permittivity(frequency);
  const double loss =
      conductivity_unit_ * compute_loss_per_conductivity(setup.frequencies[frequency]);
  return {Complex32((permittivity_unit_ + real_change) / background),
          Complex32((kI * loss + imaginary_change) / background),
          Complex32(magnitude_change / background)};
}

Eigen::VectorXcf compute_contrast(const Maps& maps, const Grid& grid, const Setup& setup,
                                  Index frequency) {
  const Material material({&setup, 1});
  Eigen::VectorXcf contrast =
      material.make_contrast_map(setup, frequency).apply(material.to_image(maps, grid));
  for (const DispersionTerm& term : maps.dispersion) {
    const Complex response = term.response[frequency] / setup.background_permittivity(frequency);
    for (const Index pixel : list_pixels(compute_region_mask(grid)))
      contrast[pixel] += Complex32(response * term.amplitude.values[pixel]);
  }
  return contrast;
}

double compute_max_index(const Eigen::VectorXcf& contrast) {
  return std::pow(std::max((contrast.array() + 1).abs2().maxCoeff(), 1.f), 0.25);
}

double compute_phase_delay(const Eigen::VectorXcf& contrast, const Grid& grid, double wavelength) {
  const Eigen::ArrayXf excess_index = ((contrast.real().array() + 1).max(0.f).sqrt() - 1).abs();
  float max_sum = 0;
  for (const GridAxis axis : get_axes(grid)) {
    for (Index first = 0; first < grid.size(); first += axis.stride * axis.length) {
      const auto lines = Eigen::ArrayXXf::Map(&excess_index[first], axis.stride, axis.length);
      max_sum = std::max(max_sum, lines.rowwise().sum().maxCoeff());
    }
  }
  return 2 * kPi * grid.pixel / wavelength * max_sum;
}

}  // namespace sparsetomo
