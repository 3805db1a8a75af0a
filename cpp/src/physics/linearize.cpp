#include "sparsetomo/linearize.hpp"

#include "physics/material.hpp"
#include "physics/operator_cache.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

/// Checks the shapes and that the values are finite, but not their physical bounds.
void check_unbounded_maps(Maps maps, const Grid& grid, const Setup& setup) {
  for (double& value : maps.permittivity.values) value = 1 + std::abs(value);
  for (double& value : maps.conductivity.values) value = std::abs(value);
  check(maps, grid, setup, "maps");
}

}  // namespace

struct ForwardModel::Plan {
  Plan(const Grid& image_grid, const Setup& setup, double tolerance)
      : grid(image_grid),
        operators(setup, std::max(0.1 * tolerance, 1e-6)),
        krylov{float(tolerance), 20'000},
        region(compute_region_mask(grid).cast<Complex32>()) {}

  Grid grid;
  OperatorCache operators;
  KrylovOptions krylov;
  Eigen::VectorXcf region;  // 1 in the imaged region, else 0
};

struct LinearizedModel::State {
  struct Frequency {
    Discretization discretization;
    Linearization linearization;
    Complex32 contrast_per_permittivity;
  };

  std::shared_ptr<const ForwardModel::Plan> plan;
  std::shared_ptr<const OperatorCache> operators;  // the plan's, with the object's metal
  std::vector<std::optional<Frequency>> frequencies;
  FieldData predicted;

  void solve_frequency(const Maps& object, Index f) {
    const Setup& setup = plan->operators.get_setup();
    const Eigen::VectorXcf contrast = compute_contrast(object, plan->grid, setup, f);
    auto found = operators->find_model(contrast, plan->grid, f);
    if (found) {
      const FieldArray& basis = found->model.get_basis().fields;
      // Every frequency of every object keeps its fields.
      require_memory(FieldArray::compute_bytes(basis.get_row_count(), basis.get_field_count()) *
                         (setup.frequency_count() + 1),
                     "the fields of a linearization");
      Frequency& part =
          frequencies[f].emplace(std::move(found->discretization), Linearization(found->model),
                                 Complex32(1.0 / setup.background_permittivity(f)));
      Eigen::MatrixXcf field =
          part.linearization.update(part.discretization.update(contrast), plan->krylov);
      if (const Conductors& metal = operators->get_conductors(); !metal.is_empty())
        field += metal.compute_scattered_field(setup, f);
      predicted[f] = operators->to_public(field);
    }
    require(found && frequencies[f]->linearization.has_converged(),
            "the field solve does not converge at ", setup.frequencies[f],
            " Hz: maps has a permittivity or conductivity of too large a magnitude for its size");
  }
};

ForwardModel::ForwardModel(const Grid& grid, const Setup& setup, double tolerance) {
  check(grid, setup);
  require(tolerance >= 1e-7 && tolerance <= 0.1, "tolerance must be from 1e-7 to 0.1, not ",
          tolerance);
  plan_ = std::make_shared<const Plan>(grid, setup, tolerance);
}

std::vector<LinearizedModel> ForwardModel::linearize(std::span<const Maps> objects,
                                                     const Hooks& hooks) const {
  const RunScope scope(hooks);
  const Setup& setup = plan_->operators.get_setup();
  const Index count = std::ssize(objects), frequency_count = setup.frequency_count();
  std::vector<std::shared_ptr<LinearizedModel::State>> states;
  std::vector<LinearizedModel> models(count);
  for (Index i = 0; i < count; ++i) {
    check_unbounded_maps(objects[i], plan_->grid, setup);
    auto& state = *states.emplace_back(std::make_shared<LinearizedModel::State>(plan_));
    state.operators = plan_->operators.with_conductors(trace_conductors(objects[i], plan_->grid));
    state.frequencies.resize(frequency_count);
    state.predicted.resize(frequency_count);
    models[i].state_ = states.back();
  }
  parallel_for(count * frequency_count, [&](Index task) {
    const Index i = task / frequency_count;
    states[i]->solve_frequency(objects[i], task % frequency_count);
  });
  return models;
}

LinearizedModel ForwardModel::linearize(const Maps& object, const Hooks& hooks) const {
  return linearize(std::span(&object, 1), hooks)[0];
}

const FieldData& LinearizedModel::get_predicted() const { return state_->predicted; }

FieldData LinearizedModel::apply_jacobian(const Matrix<Complex>& change, const Hooks& hooks) const {
  const RunScope scope(hooks);
  const ForwardModel::Plan& plan = *state_->plan;
  require(std::ssize(change.values) == plan.grid.size(), "change has ", change.values.size(),
          " values, expected ", plan.grid.size());
  const auto values = Eigen::VectorXcd::Map(change.values.data(), plan.grid.size());
  // Scaled to a maximum of 1, so that any magnitude fits in single precision.
  const double scale = std::max(values.cwiseAbs().maxCoeff(), 1e-300);
  const Eigen::VectorXcf masked = (values / scale).cast<Complex32>().cwiseProduct(plan.region);
  FieldData fields(state_->frequencies.size());
  parallel_for(std::ssize(fields), [&](Index f) {
    const State::Frequency& part = *state_->frequencies[f];
    fields[f] = plan.operators.to_public(part.linearization.apply_jacobian(
        part.discretization.apply_jacobian(part.contrast_per_permittivity * masked)));
    for (Complex& value : fields[f].values) value *= scale;
  });
  return fields;
}

Matrix<Complex> LinearizedModel::apply_jacobian_adjoint(const FieldData& fields,
                                                        const Hooks& hooks) const {
  const RunScope scope(hooks);
  const ForwardModel::Plan& plan = *state_->plan;
  const FieldData& predicted = state_->predicted;
  const auto has_same_shape = [](const Matrix<Complex>& a, const Matrix<Complex>& b) {
    return a.rows == b.rows && a.values.size() == b.values.size() && a.cols == b.cols;
  };
  require(std::ranges::equal(fields, predicted, has_same_shape),
          "fields must have shape (frequencies, receivers, transmitters) = (", predicted.size(),
          ", ", predicted[0].rows, ", ", predicted[0].cols, ")");
  Eigen::MatrixXcd terms(plan.grid.size(), std::ssize(fields));
  parallel_for(terms.cols(), [&](Index f) {
    const State::Frequency& part = *state_->frequencies[f];
    const Eigen::MatrixXcd readings = plan.operators.to_internal(fields[f]);
    const double scale = std::max(readings.cwiseAbs().maxCoeff(), 1e-300);
    const Eigen::VectorXcf gradient = part.discretization.apply_adjoint(
        part.linearization.apply_jacobian_adjoint((readings / scale).cast<Complex32>()));
    terms.col(f) = scale * std::conj(Complex(part.contrast_per_permittivity)) *
                   gradient.cwiseProduct(plan.region).cast<Complex>();
  });
  Matrix<Complex> result(plan.grid.get_row_count(), plan.grid.nx);
  Eigen::VectorXcd::Map(result.values.data(), terms.rows()) = terms.rowwise().sum();
  return result;
}

}  // namespace sparsetomo
