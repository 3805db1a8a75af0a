#pragma once

#include <functional>

#include "optimization/objective_term.hpp"

namespace sparsetomo {

/// The cost d^T H d / 2 + d^T g, with d = x - center. Subclasses supply H.
class QuadraticTerm : public ObjectiveTerm {
 public:
  /// An empty `center_gradient` stands for g = 0.
  explicit QuadraticTerm(Vector center, Vector center_gradient = {})
      : center_(std::move(center)), center_gradient_(std::move(center_gradient)) {}

  double evaluate(const Vector& x) override {
    const Vector offset = x - center_;
    gradient_ = apply_hessian(offset);
    if (center_gradient_.size() == 0) return 0.5 * offset.dot(gradient_);
    gradient_ += center_gradient_;
    return 0.5 * offset.dot(gradient_ + center_gradient_);
  }
  void add_gradient(Vector& gradient) const override { gradient += gradient_; }

  const Vector& get_center() const { return center_; }
  void set_center(Vector center) { center_ = std::move(center); }

 private:
  Vector center_, center_gradient_, gradient_;
};

/// sum weight (x - center)^2 / 2.
class DiagonalQuadraticTerm : public QuadraticTerm {
 public:
  DiagonalQuadraticTerm(Vector center, Vector weights)
      : QuadraticTerm(std::move(center)), weights_(std::move(weights)) {}

  void add_hessian_product(const Vector& direction, Vector& product) const override {
    product += weights_.cwiseProduct(direction);
  }
  void add_hessian_diagonal(Vector& diagonal) const override { diagonal += weights_; }

 protected:
  Vector weights_;
};

/// The second-order model of another term about `center`, where that was evaluated last, less its
/// cost there.
class QuadraticModel final : public QuadraticTerm {
 public:
  QuadraticModel(const ObjectiveTerm& term, const Vector& center)
      : QuadraticTerm(center, term.compute_gradient(center.size())), term_(term) {}

  void add_hessian_product(const Vector& direction, Vector& product) const override {
    term_.add_hessian_product(direction, product);
  }
  void add_hessian_diagonal(Vector& diagonal) const override {
    term_.add_hessian_diagonal(diagonal);
  }

 private:
  const ObjectiveTerm& term_;
};

}  // namespace sparsetomo
