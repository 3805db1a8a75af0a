#include "inverse/objective/back_propagation.hpp"

namespace sparsetomo {

FieldArray back_propagate_currents(const ScatteringModel& model, const Eigen::MatrixXcf& data,
                                   const Eigen::MatrixXf& weights) {
  const Eigen::MatrixXcf weighted = data.cwiseProduct(weights);
  Eigen::MatrixXcf source = weighted.cwiseProduct(weights);
  const Eigen::MatrixXcf predicted =
      model.apply_data_operator(model.apply_data_adjoint(source)).cwiseProduct(weights);
  for (Index t = 0; t < data.cols(); ++t) {
    const float power = predicted.col(t).squaredNorm();
    source.col(t) *= power > 0 ? predicted.col(t).dot(weighted.col(t)) / power : 0;
  }
  return model.apply_data_adjoint(source);
}

FieldArray compute_total_field(const ScatteringModel& model, const FieldArray& incident,
                               const FieldArray& currents) {
  FieldArray total = model.apply_domain_operator(currents);
  accumulate_fields(1, total, 1, incident);
  return total;
}

void ContrastFit::add_frequency(const ScatteringModel& model, const ContrastMap& contrast_map,
                                const FieldArray& currents, const FieldArray& fields,
                                float weight) {
  numerator_ +=
      weight * contrast_map.apply_adjoint(model.sum_components(compute_row_dots(currents, fields)));
  denominator_ += weight * contrast_map.get_normal_diagonal() *
                  model.sum_components(compute_row_powers(fields));
}

Image ContrastFit::compute_image() const {
  Image image(numerator_.size());
  const auto denominator = view_real(denominator_).array();
  view_real(image) = (denominator > 0).select(view_real(numerator_).array() / denominator, 0);
  return image;
}

}  // namespace sparsetomo
