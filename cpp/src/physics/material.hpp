// The unknown of every method, and its relation to maps and to each frequency's contrast.
#pragma once

#include <span>

#include "geometry/grid.hpp"

namespace sparsetomo {

/// The maps that an object's own dispersion is linear in: Re x, Im x, and a smoothed |Re x|. The
/// last lets materials on both sides of the background's permittivity lack its dispersion.
inline constexpr Index kAmplitudeCount = 3;
Eigen::VectorXf compute_dispersion_amplitude(const Image& image, Index amplitude);

/// chi = real_unit Re(image) + imaginary_unit Im(image) + magnitude_unit |Re(image)| at one
/// frequency. The last unit is 0 unless the object has its own dispersion, and the map is then
/// linear over the reals.
struct ContrastMap {
  Complex32 real_unit = 1;
  Complex32 imaginary_unit{0, 1};
  Complex32 magnitude_unit = 0;

  Eigen::VectorXcf apply(const Image& image) const;
  /// The derivative at `image` along `change`, and its adjoint.
  Eigen::VectorXcf apply_jacobian(const Image& image, const Image& change) const;
  Image apply_jacobian_adjoint(const Image& image, const Eigen::VectorXcf& contrast) const;

  // These are of the linear part.
  /// The adjoint under the inner product Re(u^H v).
  Image apply_adjoint(const Eigen::VectorXcf& contrast) const;
  Image apply_inverse(const Eigen::VectorXcf& contrast) const;
  /// The diagonal of the normal operator, for the real and the imaginary part.
  Complex32 get_normal_diagonal() const {
    return {std::norm(real_unit), std::norm(imaginary_unit)};
  }
};

/// An image is an object's difference from the background at the lowest frequency: permittivity in
/// the real part and conductivity in the imaginary part. Both are scaled so that its size is that
/// of the contrast at the middle frequency. With one frequency and a lossless background, it is the
/// contrast.
class Material {
 public:
  enum class Dispersion {
    /// The object's difference from the background is the same at every frequency.
    background,
    /// The background's dispersion, in proportion to permittivity - 1, so that air has none.
    proportional,
  };

  /// The setups are scans of one object in one background.
  explicit Material(std::span<const Setup> setups, Dispersion dispersion = Dispersion::background);

  /// Zero outside the imaged region.
  Image to_image(const Maps& maps, const Grid& grid) const;
  /// With the dispersion terms for the frequencies of `setup`, where the object has any.
  Maps to_maps(const Image& image, const Grid& grid, const Setup& setup) const;
  /// The image value of a relative permittivity and a conductivity.
  Complex32 to_value(double permittivity, double conductivity) const;
  /// The permittivity and the conductivity that 1 and i in an image stand for.
  Complex get_units() const { return {permittivity_unit_, conductivity_unit_}; }
  bool has_lossy_background() const { return conductivity_ > 0; }

  ContrastMap make_contrast_map(const Setup& setup, Index frequency) const;

  /// The object's own dispersion adds to its complex permittivity, for each profile k,
  ///   profile_k(f) (sum over j of coefficients(k, j) compute_dispersion_amplitude(image, j)).
  /// Real coefficients keep it causal. Empty without any.
  Eigen::MatrixXd dispersion_coefficients{};
  bool has_own_dispersion() const { return dispersion_coefficients.size() > 0; }
  Index count_dispersion_profiles() const { return 1 + std::ssize(relaxation_frequencies_); }
  /// The background's permittivity, and then Debye relaxations across the band with an increment of
  /// one unit. Each is less its permittivity and conductivity at the lowest frequency.
  Eigen::VectorXcd compute_dispersion_profiles(const Setup& setup, Index frequency) const;

 private:
  /// What the object's dispersion adds to its permittivity, per unit of each amplitude.
  std::array<Complex, kAmplitudeCount> compute_dispersion(const Setup& setup,
                                                          Index frequency) const;
  /// Scales down the dispersion of the pixels that it would take below permittivity 1 or
  /// conductivity 0 at any frequency.
  void limit_dispersion(const Setup& setup, Maps& maps) const;

  Dispersion dispersion_;
  std::vector<double> relaxation_frequencies_;
  double lowest_frequency_ = INFINITY;
  double permittivity_, conductivity_;  // the background at the lowest frequency
  double permittivity_unit_, conductivity_unit_;
};

/// The contrast of an object at one frequency; 0 outside the imaged region.
Eigen::VectorXcf compute_contrast(const Maps& maps, const Grid& grid, const Setup& setup,
                                  Index frequency);

/// The largest refractive index of the object relative to the background, or 1 if that is larger.
double compute_max_index(const Eigen::VectorXcf& contrast);

/// The most radians that the object adds to or takes from a wave along an axis of the grid. Well
/// below pi the data are nearly linear in the object; beyond it there are local minima.
double compute_phase_delay(const Eigen::VectorXcf& contrast, const Grid& grid, double wavelength);

}  // namespace sparsetomo
