#include "inverse/objective/born_data_term.hpp"

namespace sparsetomo {

BornDataTerm::BornDataTerm(const Problem& problem, bool is_extended)
    : FullWaveDataTerm(problem, problem.grid, problem.get_frequency_count()),
      is_extended_(is_extended),
      origin_(problem.get_initial_image(problem.grid)) {
  field_tolerance = 1e-3f;
  evaluate(view_real(origin_));
  for (Index index = 0; index < get_frequency_count(); ++index)
    origin_fields_.push_back(get_block(index).predicted);
  pixels_per_wavelength = 0;  // The fields stay those of x0, so no image needs a finer grid.
}

Eigen::MatrixXcf BornDataTerm::predict_data(ResidualBlock& block, const Image& image) const {
  if (origin_fields_.empty()) return FullWaveDataTerm::predict_data(block, image);
  const Image change = image - origin_;
  if (is_extended_) {
    const Eigen::VectorXcf contrast =
        block.discretization.apply_jacobian(block.frequency.contrast_map.apply(change));
    block.field_gain =
        (1 - block.linearization.get_model().compute_self_field(contrast).array()).inverse();
  }
  Index index = 0;
  while (&get_block(index) != &block) ++index;
  return origin_fields_[index] + block.apply_jacobian(change);
}

}  // namespace sparsetomo
