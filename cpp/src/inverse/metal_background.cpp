#include "inverse/metal_background.hpp"

#include "runtime/threads.hpp"

namespace sparsetomo {

Estimate solve_around_conductors(Problem problem, const Conductors& conductors,
                                 const std::function<Estimate(const Problem&)>& solve) {
  std::vector<std::shared_ptr<const OperatorCache>> operators;
  for (const FrequencyData& frequency : problem.frequencies)
    operators.push_back(frequency.operators->with_conductors(conductors));
  parallel_for(problem.get_frequency_count(), [&](Index i) {
    FrequencyData& frequency = problem.frequencies[i];
    const Eigen::MatrixXcf field =
        conductors.compute_scattered_field(frequency.get_setup(), frequency.index);
    frequency.operators = operators[i].get();
    frequency.data -= (frequency.weights.array() > 0).select(field, 0);
    frequency.reference_field -= field;
    if (!problem.has_reference()) frequency.reference_field.setZero();
  });
  Estimate estimate = solve(problem);
  estimate.image = rasterize_contours(conductors.outlines, problem.grid)
                       .select(problem.reference, estimate.image);
  return estimate;
}

Estimate solve_around_reference_metal(const Method& method, const Problem& problem,
                                      const Measurement& data) {
  const Conductors conductors =
      data.reference ? trace_conductors(*data.reference, *data.grid) : Conductors();
  if (conductors.is_empty()) return method.solve(problem);
  return solve_around_conductors(problem, conductors, method.solve);
}

Matrix<std::uint8_t> draw_metal(const Estimate& estimate, const Measurement& data,
                                const Grid& grid) {
  const bool is_known = data.reference && !data.reference->metal.empty();
  if (!is_known && estimate.conductors.is_empty()) return {};
  PixelMask mask = rasterize_contours(estimate.conductors.outlines, grid);
  if (is_known) {
    const Image known =
        read_metal_mask(*data.reference, *data.grid).cast<float>().cast<Complex32>();
    mask = mask || average_onto(known, *data.grid, grid).real().array() >= 0.5f;
  }
  Matrix<std::uint8_t> metal(grid.ny, grid.nx);
  std::ranges::copy(mask, metal.values.begin());
  return metal;
}

}  // namespace sparsetomo
