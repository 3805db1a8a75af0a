#pragma once

#include "optimization/box_constraints.hpp"

namespace sparsetomo {

/// A differentiable map from parameters to an image. The Jacobian is taken at the parameters that
/// were converted last.
class Parameterization {
 public:
  virtual ~Parameterization() = default;

  virtual Vector to_image(const Vector& parameters) = 0;
  virtual Vector apply_jacobian(const Vector& direction) const = 0;
  virtual Vector apply_adjoint(const Vector& image_gradient) const = 0;
  virtual BoxConstraints get_bounds() const = 0;
  /// Adds about the diagonal of J^T diag(image_diagonal) J. The default is exact for a Jacobian of
  /// zeros and ones.
  virtual void add_normal_diagonal(const Vector& image_diagonal, Vector& diagonal) const {
    diagonal += apply_adjoint(image_diagonal).cwiseAbs();
  }
};

/// A term on images as a term on parameters. Both arguments must outlive it.
class ParameterizedTerm final : public ObjectiveTerm {
 public:
  ParameterizedTerm(ObjectiveTerm& term, Parameterization& parameterization)
      : term_(term), parameterization_(parameterization) {}

  double evaluate(const Vector& parameters) override {
    if (parameters.size() != parameters_.size() || parameters != parameters_)
      image_ = parameterization_.to_image(parameters_ = parameters);
    return term_.evaluate(image_);
  }
  void add_gradient(Vector& gradient) const override {
    gradient += parameterization_.apply_adjoint(term_.compute_gradient(image_.size()));
  }
  void add_hessian_product(const Vector& direction, Vector& product) const override {
    product += parameterization_.apply_adjoint(
        term_.apply_hessian(parameterization_.apply_jacobian(direction)));
  }
  void add_hessian_diagonal(Vector& diagonal) const override {
    Vector image_diagonal = Vector::Zero(image_.size());
    term_.add_hessian_diagonal(image_diagonal);
    parameterization_.add_normal_diagonal(image_diagonal, diagonal);
  }
  const Vector& get_image() const { return image_; }

 private:
  ObjectiveTerm& term_;
  Parameterization& parameterization_;
  Vector parameters_, image_;
};

}  // namespace sparsetomo
