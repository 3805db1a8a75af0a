// Back-propagation (Chen, Computational Methods for Electromagnetic Inverse Scattering, 2018):
//   J = gamma G_S^H E^s,   E = E^i + G_D J,   chi = sum J conj(E) / sum |E|^2,
// with gamma fitted to each transmitter's readings, and sums over transmitters and frequencies.
// Around a reference object, the difference from its field goes back through that object.
#include "inverse/objective/back_propagation.hpp"

#include "inverse/objective/born_data_term.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

Image propagate_through_background(const Problem& problem) {
  ContrastFit fit(problem.grid.size());
  for (const FrequencyData& frequency : problem.frequencies) {
    throw_if_cancelled();
    const ScatteringModel& model = frequency.get_model(problem.grid);
    const FieldArray incident = model.compute_incident_field();
    const FieldArray currents = back_propagate_currents(model, frequency.data, frequency.weights);
    fit.add_frequency(model, frequency.contrast_map, currents,
                      compute_total_field(model, incident, currents),
                      1 / compute_real_dot(incident, incident));
  }
  return fit.compute_image();
}

Image propagate_through_reference(const Problem& problem, const BoxConstraints& bounds) {
  const Image initial = problem.get_initial_image(problem.grid);
  const BornDataTerm term(problem, false);
  const Vector gradient =
      term.compute_gradient(2 * initial.size()).cwiseProduct(bounds.compute_free_set());
  const float curvature = gradient.dot(term.apply_hessian(gradient));
  return curvature > 0 ? initial - gradient.squaredNorm() / curvature * view_complex(gradient)
                       : initial;
}

Estimate solve_back_propagation(const Problem& problem) {
  const bool lossy = is_initially_lossy(problem);
  const BoxConstraints bounds = make_image_bounds(problem, problem.grid, lossy);
  const Image image = problem.has_reference() ? propagate_through_reference(problem, bounds)
                                              : propagate_through_background(problem);
  return {project_image(bounds, image), {}, {{"lossy", lossy}}};
}

}  // namespace

Method make_back_propagation_method() {
  return {{"bp", "Back-propagation: one step, for a first look.", {make_lossy_option()}},
          solve_back_propagation,
          true};
}

}  // namespace sparsetomo
