#pragma once

#include "geometry/image.hpp"
#include "optimization/objective_term.hpp"

namespace sparsetomo {

/// A term on the logarithm of the permittivity, in which tissue is closer to Gaussian: it has
/// narrow peaks above a level floor. The imaginary part stays as it is.
class LogPermittivityTerm final : public ObjectiveTerm {
 public:
  /// `term` must outlive it.
  explicit LogPermittivityTerm(ObjectiveTerm& term) : term_(term) {}

  /// log(1 + Re x), continued linearly at low values, which a trial image may take below 0.
  /// `slopes`, if given, receives the derivatives.
  static Vector transform_image(Vector x, Vector* slopes = nullptr) {
    constexpr float kMinValue = 0.2f;
    const Eigen::ArrayXf values = view_complex(x).real().array() + 1,
                         clamped = values.max(kMinValue);
    view_complex(x).real() = clamped.log() + (values - clamped) / clamped;
    if (slopes) view_complex(slopes->setOnes(x.size())).real() = clamped.inverse();
    return x;
  }

  void update_majorizer(const Vector& x) override { term_.update_majorizer(transform_image(x)); }
  double evaluate(const Vector& x) override { return term_.evaluate(transform_image(x, &slopes_)); }
  void add_gradient(Vector& gradient) const override {
    gradient += slopes_.cwiseProduct(term_.compute_gradient(gradient.size()));
  }
  void add_hessian_product(const Vector& direction, Vector& product) const override {
    product += slopes_.cwiseProduct(term_.apply_hessian(slopes_.cwiseProduct(direction)));
  }
  void add_hessian_diagonal(Vector& diagonal) const override {
    Vector own = Vector::Zero(diagonal.size());
    term_.add_hessian_diagonal(own);
    diagonal += slopes_.cwiseAbs2().cwiseProduct(own);
  }

 private:
  ObjectiveTerm& term_;
  Vector slopes_;
};

}  // namespace sparsetomo
