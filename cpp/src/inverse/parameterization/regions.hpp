#pragma once

#include "geometry/label_basis.hpp"
#include "optimization/parameterization.hpp"

namespace sparsetomo {

/// The image  reference + u + shift Laplacian(u),  with u uniform in each label. The real map
/// `shift` moves outlines by fractions of a pixel. The parameters are `shift`, and then view_real
/// of the labels' values.
class RegionParameterization final : public Parameterization {
 public:
  /// The values inherit `image_bounds`. It and `basis` must outlive the parameterization.
  RegionParameterization(const LabelBasis& basis, Image reference,
                         const BoxConstraints& image_bounds)
      : basis_(basis), reference_(std::move(reference)), image_bounds_(image_bounds) {}

  /// The labels' means of `image`, without shifts.
  Vector fit_parameters(const Image& image) const;

  Vector to_image(const Vector& parameters) override;
  Vector apply_jacobian(const Vector& direction) const override;
  Vector apply_adjoint(const Vector& image_gradient) const override;
  BoxConstraints get_bounds() const override;
  void add_normal_diagonal(const Vector& image_diagonal, Vector& diagonal) const override;

 private:
  Index get_value_count() const { return 2 * basis_.get_label_count(); }
  Image expand_values(const Vector& parameters) const {
    return basis_.apply(view_complex(Vector(parameters.tail(get_value_count()))));
  }

  const LabelBasis& basis_;
  Image reference_;
  const BoxConstraints& image_bounds_;
  // At the parameters that were converted last.
  Vector shift_;
  Image laplacian_;
};

}  // namespace sparsetomo
