// One frequency's part of the cost of the contrast-source methods,
//   |W (E^s - G_S J)|^2 + eta |p T - J|^2,   T = E^i + (G_D - f) J,   p = chi / (1 - f chi),
// and its contrast sources J. With f = 0, T is the total field and p the contrast.
#pragma once

#include "inverse/objective/radiating_modes.hpp"
#include "inverse/problem.hpp"

namespace sparsetomo {

/// The equations that set the contrast-source methods apart.
struct ContrastSourceModel {
  /// Whether f is the extended Born term, from the mean of G_D 1, rather than 0.
  bool is_extended_born = false;
  /// If set, the modes of G_S with at least this fraction of the largest singular value are taken
  /// from the data alone, and never change.
  std::optional<double> cutoff = {};
};

class ContrastSourceTerm {
 public:
  /// Begins with the sources of `start`, or without one from the data alone.
  ContrastSourceTerm(const Problem& problem, const FrequencyData& frequency,
                     const ContrastSourceModel& source_model, const std::optional<Image>& start);

  /// Takes p, and with it eta, from an image.
  void set_image(const Image& image);
  /// Adds half the state term's negative gradient and Hessian diagonal by the image.
  void add_image_derivatives(Image& negative_gradient, Image& hessian_diagonal) const;
  double compute_data_cost() const;
  double compute_state_cost() const;

  /// Products of the preconditioned gradient in J with this gradient, and with the previous one.
  struct GradientProducts {
    double rho = 0;
    double overlap = 0;
  };
  GradientProducts update_gradient();

  /// The cost along the search direction is -2 slope t + curvature t^2. A step of 1 also adds
  /// `image_gradient_change` to the negative gradient by the image.
  struct LineModel {
    double slope = 0;
    double curvature = 0;
    Image image_gradient_change;
  };
  /// The direction becomes the preconditioned gradient plus `beta` times the previous direction.
  LineModel update_direction(float beta);
  void apply_step(float step_length);

 private:
  FieldArray solve_sources(const Image& image) const;
  /// (G_D - f) currents.
  FieldArray apply_shifted_operator(const FieldArray& currents) const;

  const FrequencyData* frequency_;
  const ScatteringModel* model_;
  RadiatingModes modes_;
  Complex32 self_term_ = 0;  // f
  float eta_ = 0;
  float min_state_norm_ = 0;  // Stands for |p E^i|^2 in eta while the image is still faint.
  double data_energy_ = 0;

  // By pixel: p and dp / dchi; then sums over transmitters of |E^i|^2, J conj(T), |T|^2, |J|^2.
  Eigen::ArrayXcf gain_, gain_slope_, reference_gain_, overlap_;
  Eigen::ArrayXf incident_power_, field_power_, source_power_;

  FieldArray sources_, fields_, direction_, direction_fields_;
  FieldArray descent_, preconditioned_;  // of the state term, over eta

  // In the modes: G_S^H W^2 E^s, J, the direction, the data term's negative gradient and the
  // preconditioned one of both terms.
  Eigen::ArrayXXcf right_hand_side_, amplitudes_, direction_modes_, data_descent_,
      preconditioned_modes_;
  Eigen::ArrayXXf is_free_;  // 0 for the modes within the cutoff
};

}  // namespace sparsetomo
