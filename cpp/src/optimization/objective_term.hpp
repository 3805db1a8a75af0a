#pragma once

#include <Eigen/Core>
#include <vector>

namespace sparsetomo {

using Vector = Eigen::VectorXf;

/// One summand of a cost function: a data term or a regularizer. Derivatives are taken at the point
/// that was evaluated last. The Hessian is a positive semidefinite approximation.
class ObjectiveTerm {
 public:
  virtual ~ObjectiveTerm() = default;

  virtual double evaluate(const Vector& x) = 0;
  virtual void add_gradient(Vector& gradient) const = 0;
  virtual void add_hessian_product(const Vector& direction, Vector& product) const = 0;
  /// It may be approximate, since it serves as a preconditioner.
  virtual void add_hessian_diagonal(Vector& diagonal) const = 0;
  /// A term that is not quadratic may stand for a quadratic upper bound that is tight at `x`, as in
  /// iteratively reweighted least squares (IRLS). Call `evaluate` next.
  virtual void update_majorizer(const Vector& /*x*/) {}

  Vector compute_gradient(Eigen::Index size) const {
    Vector gradient = Vector::Zero(size);
    add_gradient(gradient);
    return gradient;
  }
  Vector apply_hessian(const Vector& direction) const {
    Vector product = Vector::Zero(direction.size());
    add_hessian_product(direction, product);
    return product;
  }
};

/// The sum of terms, which must outlive it.
class Objective final : public ObjectiveTerm {
 public:
  Objective(std::initializer_list<ObjectiveTerm*> terms) : terms_(terms) {}
  void add_term(ObjectiveTerm* term) { terms_.push_back(term); }

  double evaluate(const Vector& x) override {
    double cost = 0;
    for (ObjectiveTerm* term : terms_) cost += term->evaluate(x);
    return cost;
  }
  void add_gradient(Vector& gradient) const override {
    for (const ObjectiveTerm* term : terms_) term->add_gradient(gradient);
  }
  void add_hessian_product(const Vector& direction, Vector& product) const override {
    for (const ObjectiveTerm* term : terms_) term->add_hessian_product(direction, product);
  }
  void add_hessian_diagonal(Vector& diagonal) const override {
    for (const ObjectiveTerm* term : terms_) term->add_hessian_diagonal(diagonal);
  }
  void update_majorizer(const Vector& x) override {
    for (ObjectiveTerm* term : terms_) term->update_majorizer(x);
  }

 private:
  std::vector<ObjectiveTerm*> terms_;
};

}  // namespace sparsetomo
