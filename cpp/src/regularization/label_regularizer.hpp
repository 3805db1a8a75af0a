#pragma once

#include "geometry/label_basis.hpp"
#include "kernels/dense.hpp"
#include "optimization/quadratic_term.hpp"
#include "regularization/irls_state.hpp"

namespace sparsetomo {

/// weight min over u of sum log(|x - center - u|^2 + tolerance^2) / 2, with u uniform in each
/// label. The tolerance grows at outlines with the contrast across them. The logarithm lets a
/// lesion or a displaced outline have any contrast.
class LabelRegularizer final : public QuadraticTerm {
 public:
  /// `state` must outlive it.
  LabelRegularizer(LabelBasis basis, Vector center, const IrlsState& state);

  void update_majorizer(const Vector& x) override;
  void add_hessian_product(const Vector& direction, Vector& product) const override;
  void add_hessian_diagonal(Vector& diagonal) const override;

 private:
  void set_weights(Vector weights);
  /// The weighted least-squares fit of u to `image`.
  Image fit_uniform_image(const Image& image) const;

  LabelBasis basis_;
  const IrlsState& state_;
  Vector weights_;  // by pixel
  CholeskyFactor gram_;
};

}  // namespace sparsetomo
