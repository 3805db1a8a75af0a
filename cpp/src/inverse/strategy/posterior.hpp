#pragma once

#include <random>

#include "inverse/strategy/inversion_state.hpp"
#include "regularization/curvature_regularizer.hpp"
#include "regularization/support_regularizer.hpp"

namespace sparsetomo {

/// The Laplace approximation of the posterior about an image: a Gaussian whose precision is the
/// data term's Hessian plus that of a prior with the image's own local variances.
class Posterior {
 public:
  /// `state` holds the image and the noise variances. A larger `prior_weight` leaves less variance
  /// in the detail that the data do not resolve.
  Posterior(const Problem& problem, InversionState state, float prior_weight);
  Posterior(const Posterior&) = delete;

  /// Of each pixel's real and imaginary part, from seeded samples.
  Image estimate_variances();
  /// The variance of weights . view_real(image).
  double compute_variance(const Vector& weights) const;

 private:
  /// A sample with the data term's Hessian as its covariance.
  Vector sample_data_gradient(std::mt19937& engine) const;
  Vector solve_precision_system(const Vector& right_hand_side, int max_iterations) const;

  InversionState state_;
  Grid grid_;
  Vector center_;
  BoxConstraints bounds_;
  IrlsState irls_;
  CurvatureRegularizer curvature_;
  SupportRegularizer support_;
  Objective objective_;
  Vector preconditioner_;
};

}  // namespace sparsetomo
