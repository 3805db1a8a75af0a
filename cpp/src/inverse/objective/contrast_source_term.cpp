#include "inverse/objective/contrast_source_term.hpp"

#include "inverse/parameterization/image_bounds.hpp"

namespace sparsetomo {
namespace {

double compute_mode_dot(const Eigen::ArrayXXcf& a, const Eigen::ArrayXXcf& b) {
  return (a.conjugate() * b).real().sum();
}

/// Half the mean of G_D 1 over the imaged region: the whole diverged on one strong scene of six.
/// It is smaller still where the contrast may be negative, to keep the pole of p at a distance.
Complex32 compute_extended_born_term(const Problem& problem, const FrequencyData& frequency,
                                     const ScatteringModel& model) {
  // A cavity's modes dominate G_D 1, which is then no local term and makes the iteration diverge.
  if (std::holds_alternative<MetalWall>(frequency.get_setup().enclosure)) return 0;
  const Eigen::VectorXcf region =
      model.expand_pixels(compute_region_mask(problem.grid).cast<float>().cast<Complex32>());
  const Complex32 mean = region.dot(model.compute_self_field(region)) / region.sum();
  const Image lowest = Image::Constant(1, get_lower_bound(problem));
  return mean / (2 + 2 * std::abs(frequency.contrast_map.apply(lowest)[0]));
}

}  // namespace

ContrastSourceTerm::ContrastSourceTerm(const Problem& problem, const FrequencyData& frequency,
                                       const ContrastSourceModel& source_model,
                                       const std::optional<Image>& start)
    : frequency_(&frequency),
      model_(&frequency.get_model(problem.grid)),
      modes_(*model_, frequency.weights),
      self_term_(source_model.is_extended_born
                     ? compute_extended_born_term(problem, frequency, *model_)
                     : 0),
      sources_(model_->get_row_count(), frequency.data.cols()),
      direction_(sources_),
      direction_fields_(sources_),
      descent_(sources_) {
  const Eigen::ArrayXXf& power = modes_.get_squared_singular_values();
  const auto project_data = [&](const Eigen::MatrixXcf& data) {
    return modes_.apply_data_adjoint(frequency.apply_weights(frequency.apply_weights(data)));
  };
  const Eigen::VectorXcf reference = frequency.contrast_map.apply(problem.reference);
  Linearization linearization(*model_);
  const Eigen::MatrixXcf target =
      frequency.correct_for_reference(linearization, model_->expand_pixels(reference));
  const Eigen::ArrayXXcf projected_data = project_data(frequency.data - frequency.reference_field);
  right_hand_side_ = project_data(target);
  data_energy_ = frequency.apply_weights(target).cast<Complex>().squaredNorm();
  direction_modes_ = data_descent_ = Eigen::ArrayXXcf::Zero(power.rows(), power.cols());

  // The multiple of G_S^H W^2 E^s that fits best.
  const float energy = projected_data.abs2().sum();
  const float gain = energy / std::max((power * projected_data.abs2()).sum(), 1e-30f);
  min_state_norm_ = std::max(gain * gain * energy, 1e-30f);
  if (start) sources_ = solve_sources(*start);
  amplitudes_ = modes_.compute_amplitudes(sources_);
  Eigen::ArrayXXcf change = (start ? 0 : gain) * projected_data;
  is_free_.setOnes(power.rows(), power.cols());
  if (source_model.cutoff) {
    const float min_power = *source_model.cutoff * *source_model.cutoff * power.maxCoeff();
    is_free_ = (power < min_power).cast<float>();
    change = (1 - is_free_) * (right_hand_side_ / power.max(min_power) - amplitudes_);
  }
  amplitudes_ += change;
  accumulate_fields(1, sources_, 1, modes_.compute_currents(change));
  fields_ = model_->compute_incident_field();
  incident_power_ = model_->sum_components(compute_row_powers(fields_));
  accumulate_fields(1, fields_, 1, apply_shifted_operator(sources_));
  apply_step(0);
  reference_gain_ = reference.array() / (1 - self_term_ * reference.array());
}

FieldArray ContrastSourceTerm::solve_sources(const Image& image) const {
  const Eigen::VectorXcf contrast = model_->expand_pixels(frequency_->contrast_map.apply(image));
  const FieldArray total = *model_->solve_transmitter_fields(contrast, {1e-3f, 200}, false);
  return scale_rows(contrast, combine_fields(total, model_->get_basis().transmitters));
}

FieldArray ContrastSourceTerm::apply_shifted_operator(const FieldArray& currents) const {
  FieldArray fields = model_->apply_domain_operator(currents);
  if (self_term_ != 0.f)
    add_scaled_rows(fields, Eigen::VectorXcf::Constant(fields.get_row_count(), -self_term_),
                    currents);
  return fields;
}

void ContrastSourceTerm::set_image(const Image& image) {
  gain_ = frequency_->contrast_map.apply(image);
  gain_slope_.setOnes(image.size());
  if (self_term_ != 0.f) {
    gain_slope_ /= 1 - self_term_ * gain_;
    gain_ *= gain_slope_;
    gain_slope_ *= gain_slope_;
  }
  const float norm = ((gain_ - reference_gain_).abs2() * incident_power_).sum();
  eta_ = frequency_->compute_energy() / std::max(norm, min_state_norm_);
}

void ContrastSourceTerm::add_image_derivatives(Image& negative_gradient,
                                               Image& hessian_diagonal) const {
  const ContrastMap& map = frequency_->contrast_map;
  negative_gradient +=
      map.apply_adjoint(eta_ * gain_slope_.conjugate() * (overlap_ - gain_ * field_power_));
  hessian_diagonal.array() +=
      eta_ * map.get_normal_diagonal() * (gain_slope_.abs2() * field_power_);
}

double ContrastSourceTerm::compute_data_cost() const {
  double cost = data_energy_;
  for (Index i = 0; i < amplitudes_.size(); ++i) {
    const Complex a = amplitudes_(i);
    cost += modes_.get_squared_singular_values()(i) * std::norm(a) -
            2 * (std::conj(a) * Complex(right_hand_side_(i))).real();
  }
  return std::max(cost, 0.0);
}

double ContrastSourceTerm::compute_state_cost() const {
  const float sum =
      (gain_.abs2() * field_power_ - 2 * (gain_.conjugate() * overlap_).real() + source_power_)
          .sum();
  return eta_ * std::max(sum, 0.f);
}

// With r = p T - J, the state term descends along eta (r - (G_D - f)^H conj(p) r). The
// preconditioner inverts eta + G_S^H W^2 G_S, which is the Hessian for a weak scatterer.
ContrastSourceTerm::GradientProducts ContrastSourceTerm::update_gradient() {
  const Eigen::VectorXcf gain = model_->expand_pixels(gain_);
  const FieldArray previous_descent = std::exchange(descent_, scale_rows(gain, fields_));
  accumulate_fields(1, descent_, -1, sources_);
  // G_D - f is symmetric, and outside the imaged region there are no sources.
  const FieldArray radiated = apply_shifted_operator(scale_rows(gain, conjugate_fields(descent_)));
  add_scaled_rows(descent_,
                  model_->expand_pixels(-(incident_power_ > 0).cast<float>().cast<Complex32>()),
                  conjugate_fields(radiated));

  const Eigen::ArrayXXf& power = modes_.get_squared_singular_values();
  const Eigen::ArrayXXcf state = modes_.compute_amplitudes(descent_);
  const Eigen::ArrayXXcf previous_data_descent =
      std::exchange(data_descent_, right_hand_side_ - power * amplitudes_);
  preconditioned_modes_ = is_free_ / (power + eta_) * (eta_ * state + data_descent_);
  preconditioned_ = modes_.compute_currents(preconditioned_modes_ - state);
  accumulate_fields(1, preconditioned_, 1, descent_);
  return {eta_ * compute_real_dot(preconditioned_, descent_) +
              compute_mode_dot(preconditioned_modes_, data_descent_),
          eta_ * compute_real_dot(preconditioned_, previous_descent) +
              compute_mode_dot(preconditioned_modes_, previous_data_descent)};
}

ContrastSourceTerm::LineModel ContrastSourceTerm::update_direction(float beta) {
  direction_modes_ = preconditioned_modes_ + beta * direction_modes_;
  accumulate_fields(beta, direction_, 1, preconditioned_);
  direction_fields_ = apply_shifted_operator(direction_);
  FieldArray& change = preconditioned_ = direction_;
  add_scaled_rows(change, model_->expand_pixels(-gain_), direction_fields_);
  const Eigen::ArrayXcf overlap = model_->sum_components(compute_row_dots(change, fields_));
  return {eta_ * compute_real_dot(direction_, descent_) +
              compute_mode_dot(direction_modes_, data_descent_),
          eta_ * compute_real_dot(change, change) +
              (modes_.get_squared_singular_values() * direction_modes_.abs2()).sum(),
          frequency_->contrast_map.apply_adjoint(eta_ * gain_slope_.conjugate() * overlap)};
}

void ContrastSourceTerm::apply_step(float step_length) {
  amplitudes_ += step_length * direction_modes_;
  accumulate_fields(1, sources_, step_length, direction_);
  accumulate_fields(1, fields_, step_length, direction_fields_);
  overlap_ = model_->sum_components(compute_row_dots(sources_, fields_));
  field_power_ = model_->sum_components(compute_row_powers(fields_));
  source_power_ = model_->sum_components(compute_row_powers(sources_));
}

}  // namespace sparsetomo
