#include "inverse/objective/field_fit.hpp"
#include "physics/circular_wall.hpp"
#include "physics/green_kernel.hpp"
#include "physics/material.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"
#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo {

Matrix<Complex> fit_total_field(const Measurement& data, const Grid& grid, const Maps& object,
                                double alpha, const Hooks& hooks) {
  constexpr float kTolerance = 1e-4f;
  const RunScope scope(hooks);
  const Setup& setup = data.setup;
  check(data);
  check(grid, setup);
  check(object, grid, setup, "permittivity");
  require(setup.frequency_count() == 1, "data must have one frequency, not ",
          setup.frequency_count());
  require(alpha >= 1e-3 && alpha < 1, "alpha must be at least 0.001 and below 1, not ", alpha);
  const Index row_count = count_field_components(setup) * grid.size();
  require_memory(3.0 * sizeof(Complex) * row_count * setup.transmitter_count(), "the total field");

  Eigen::MatrixXd weights =
      Eigen::MatrixXd::Ones(setup.receiver_count(), setup.transmitter_count());
  Eigen::MatrixXcf readings(weights.rows(), weights.cols());
  for (Index r = 0; r < weights.rows(); ++r) {
    for (Index t = 0; t < weights.cols(); ++t) {
      if (!data.weights.empty()) weights(r, t) = data.weights[0](r, t);
      readings(r, t) = weights(r, t) > 0 ? Complex32(data.scattered[0](r, t)) : 0;
    }
  }
  // The model of the whole rectangle also holds the incident field outside the imaged region.
  Grid rectangle = grid;
  rectangle.radius.reset();
  const ScatteringModel model(setup, 0, rectangle,
                              compute_wall_response(setup, 0, rectangle, kTolerance), kTolerance);
  FieldFit fit(Linearization(model), readings, (weights / weights.maxCoeff()).cast<float>(), alpha);
  fit.update(compute_contrast(object, grid, setup, 0), kTolerance);
  require(fit.has_converged(),
          "permittivity scatters too strongly for the fields on this grid to converge");

  Matrix<Complex> field(row_count, setup.transmitter_count());
  for (Index row = 0; row < field.rows; ++row) {
    for (Index t = 0; t < field.cols; ++t) field(row, t) = fit.get_field()(row, t);
  }
  return field;
}

}  // namespace sparsetomo
