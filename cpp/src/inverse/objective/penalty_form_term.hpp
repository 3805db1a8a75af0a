#pragma once

#include "inverse/objective/field_fit.hpp"
#include "inverse/problem.hpp"

namespace sparsetomo {

/// Half the least cost of FieldFit, summed over frequencies: the paper's cost with the total field
/// eliminated. The Hessian is the curvature that is left when the field follows the image.
class PenaltyFormTerm final : public ObjectiveTerm {
 public:
  /// No frequency is active yet. `problem` must outlive the term.
  PenaltyFormTerm(const Problem& problem, double alpha) : problem_(problem), alpha_(alpha) {}

  Index get_frequency_count() const { return std::ssize(fits_); }
  /// Activates the lowest `count` frequencies.
  void set_frequency_count(Index count);

  double evaluate(const Vector& x) override;
  void add_gradient(Vector& gradient) const override;
  void add_hessian_product(const Vector& direction, Vector& product) const override;
  void add_hessian_diagonal(Vector& diagonal) const override;

  /// |W (E^s - F(x))|^2, with the fields of the forward problem.
  double compute_squared_residual() const;

  /// u^T H v is the dot product of u's `response` with v's `weighted_response`.
  struct HessianFactors {
    Vector response, weighted_response;
  };
  HessianFactors compute_hessian_factors(const Vector& direction) const;

 private:
  Eigen::MatrixXcf compute_response(Index index, const Vector& direction) const;
  Image apply_response_adjoint(Index index, const Eigen::MatrixXcf& response) const;

  const Problem& problem_;
  double alpha_;
  std::vector<FieldFit> fits_;
  Vector image_;
  double cost_ = 0;
};

}  // namespace sparsetomo
