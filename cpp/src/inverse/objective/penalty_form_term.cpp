#include "inverse/objective/penalty_form_term.hpp"

#include "inverse/objective/data_term.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

void PenaltyFormTerm::set_frequency_count(Index count) {
  image_.resize(0);
  while (get_frequency_count() < count) {
    const FrequencyData& frequency = problem_.frequencies[get_frequency_count()];
    const ScatteringModel& model = frequency.get_model(problem_.grid);
    Linearization linearization(model);
    Eigen::MatrixXcf target = frequency.correct_for_reference(
        linearization, model.expand_pixels(frequency.contrast_map.apply(problem_.reference)));
    fits_.emplace_back(std::move(linearization), std::move(target), frequency.weights, alpha_);
  }
}

double PenaltyFormTerm::evaluate(const Vector& x) {
  constexpr float kFieldTolerance = 3e-3f;
  if (x.size() == image_.size() && x == image_) return cost_;
  Eigen::VectorXd costs(get_frequency_count());
  parallel_for(get_frequency_count(), [&](Index i) {
    costs[i] = fits_[i].update(problem_.frequencies[i].contrast_map.apply(view_complex(x)),
                               kFieldTolerance);
  });
  image_ = x;
  return cost_ = costs.sum() / 2;
}

Eigen::MatrixXcf PenaltyFormTerm::compute_response(Index index, const Vector& direction) const {
  return fits_[index].compute_response(
      problem_.frequencies[index].contrast_map.apply(view_complex(direction)));
}

Image PenaltyFormTerm::apply_response_adjoint(Index index, const Eigen::MatrixXcf& response) const {
  return problem_.frequencies[index].contrast_map.apply_adjoint(
      fits_[index].apply_response_adjoint(response));
}

void PenaltyFormTerm::add_gradient(Vector& gradient) const {
  view_complex(gradient) -= sum_images(get_frequency_count(), [&](Index i) {
    return apply_response_adjoint(i, fits_[i].get_multiplier());
  });
}

void PenaltyFormTerm::add_hessian_product(const Vector& direction, Vector& product) const {
  view_complex(product) += sum_images(get_frequency_count(), [&](Index i) {
    return apply_response_adjoint(i, fits_[i].apply_metric(compute_response(i, direction)));
  });
}

// One value for all pixels: the curvature along the gradient.
void PenaltyFormTerm::add_hessian_diagonal(Vector& diagonal) const {
  const Vector direction = compute_gradient(diagonal.size()).normalized();
  diagonal.array() += direction.dot(apply_hessian(direction));
}

double PenaltyFormTerm::compute_squared_residual() const {
  double sum = 0;
  for (const FieldFit& fit : fits_) sum += fit.get_squared_residual();
  return sum;
}

PenaltyFormTerm::HessianFactors PenaltyFormTerm::compute_hessian_factors(
    const Vector& direction) const {
  Index length = 0;
  for (const FieldFit& fit : fits_) length += 2 * fit.get_multiplier().size();
  HessianFactors factors{Vector(length), Vector(length)};
  for (Index i = 0, first = 0; i < get_frequency_count();
       first += fits_[i++].get_multiplier().size()) {
    const Eigen::MatrixXcf response = compute_response(i, direction);
    view_complex(factors.response).segment(first, response.size()) = response.reshaped();
    view_complex(factors.weighted_response).segment(first, response.size()) =
        fits_[i].apply_metric(response).reshaped();
  }
  return factors;
}

}  // namespace sparsetomo
