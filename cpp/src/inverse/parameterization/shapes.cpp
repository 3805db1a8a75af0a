#include "inverse/parameterization/shapes.hpp"

#include "optimization/gauss_newton.hpp"

namespace sparsetomo {

Vector ShapeParameterization::get_parameters() const {
  std::vector<float> parameters;
  for (const Shape& shape : shapes_) {
    parameters.insert(parameters.end(), shape.geometry.begin(), shape.geometry.end());
    parameters.insert(parameters.end(), {shape.value.real(), shape.value.imag()});
  }
  return Vector::Map(parameters.data(), parameters.size());
}

Vector ShapeParameterization::to_image(const Vector& parameters) {
  for (Index first = 0; Shape& shape : shapes_) {
    shape.geometry = parameters.segment(first, shape.geometry.size());
    first += shape.get_parameter_count();
    shape.value = {parameters[first - 2], parameters[first - 1]};
  }
  const Image image = rasterizer_.rasterize_shapes(shapes_, &jacobian_);
  pixel_count_ = image.size();
  return view_real(image);
}

Vector ShapeParameterization::apply_jacobian(const Vector& direction) const {
  Vector change = Vector::Zero(2 * pixel_count_);
  for (Index j = 0; j < direction.size(); ++j) {
    if (direction[j] == 0) continue;
    for (const auto& [pixel, value] : jacobian_[j])
      view_complex(change)[pixel] += direction[j] * value;
  }
  return change;
}

Vector ShapeParameterization::apply_adjoint(const Vector& image_gradient) const {
  Vector gradient = Vector::Zero(jacobian_.size());
  for (Index j = 0; j < gradient.size(); ++j) {
    float sum = 0;
    for (const auto& [pixel, value] : jacobian_[j])
      sum +=
          value.real() * image_gradient[2 * pixel] + value.imag() * image_gradient[2 * pixel + 1];
    gradient[j] = sum;
  }
  return gradient;
}

BoxConstraints ShapeParameterization::get_bounds() const {
  constexpr float kMinHalfAxis = 0.4f;
  BoxConstraints bounds = BoxConstraints::make_unbounded(get_parameters().size());
  for (Index first = 0; const Shape& shape : shapes_) {
    bounds.lower.segment(first + Shape::length, shape.outline == Outline::disc ? 1 : 2)
        .setConstant(kMinHalfAxis);
    first += shape.get_parameter_count();
    bounds.lower.segment<2>(first - 2) << bounds_.lower.real(), bounds_.lower.imag();
    bounds.upper.segment<2>(first - 2) << bounds_.upper.real(), bounds_.upper.imag();
  }
  return bounds;
}

namespace {

/// A term whose Hessian stays that of the first point where it is used.
class FrozenHessianTerm final : public ObjectiveTerm {
 public:
  FrozenHessianTerm(ObjectiveTerm& term, Vector free_set)
      : term_(term), free_set_(std::move(free_set)) {}

  double evaluate(const Vector& x) override { return term_.evaluate(x); }
  void add_gradient(Vector& gradient) const override { term_.add_gradient(gradient); }
  void add_hessian_product(const Vector& direction, Vector& product) const override {
    product += get_hessian() * direction;
  }
  void add_hessian_diagonal(Vector& diagonal) const override {
    diagonal += get_hessian().diagonal();
  }

 private:
  const Eigen::MatrixXf& get_hessian() const {
    if (hessian_.size() == 0) hessian_ = assemble_hessian(term_, free_set_);
    return hessian_;
  }

  ObjectiveTerm& term_;
  Vector free_set_;
  mutable Eigen::MatrixXf hessian_;
};

}  // namespace

double fit_shapes(ObjectiveTerm& term, const Rasterizer& rasterizer, ValueBounds bounds,
                  double cost_tolerance, ShapeModel& shapes, bool is_near_minimum) {
  ShapeParameterization parameterization(rasterizer, std::move(shapes), bounds);
  ParameterizedTerm exact(term, parameterization);
  const BoxConstraints constraints = parameterization.get_bounds();
  Vector parameters = constraints.project(parameterization.get_parameters());
  FrozenHessianTerm frozen(exact, constraints.compute_free_set());
  ObjectiveTerm& objective = is_near_minimum ? static_cast<ObjectiveTerm&>(frozen) : exact;
  LevenbergMarquardtStep strategy;
  GaussNewtonOptions options{.max_iterations = 5, .cost_tolerance = cost_tolerance};
  options.is_converged = [](const IterationSummary& summary) {
    return summary.cost > 0 && summary.cost > 0.8 * summary.previous_cost;
  };
  const double cost =
      minimize_gauss_newton(objective, constraints, strategy, options, parameters).cost;
  shapes = parameterization.get_shapes();
  return cost;
}

}  // namespace sparsetomo
