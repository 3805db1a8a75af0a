#include "regularization/label_regularizer.hpp"

namespace sparsetomo {

LabelRegularizer::LabelRegularizer(LabelBasis basis, Vector center, const IrlsState& state)
    : QuadraticTerm(std::move(center)), basis_(std::move(basis)), state_(state) {
  set_weights(Vector::Ones(get_center().size() / 2));
}

void LabelRegularizer::set_weights(Vector weights) {
  weights_ = std::move(weights);
  const Index count = basis_.get_label_count();
  Eigen::MatrixXf gram(count, count);
  for (Index label = 0; label < count; ++label) {
    const Image indicator = basis_.apply(Image::Unit(count, label));
    gram.col(label) = basis_.apply_adjoint(indicator.cwiseProduct(weights_)).real();
  }
  gram.diagonal() *= 1 + 1e-6f;  // Labels within one pixel are dependent.
  gram_ = CholeskyFactor(std::move(gram));
}

Image LabelRegularizer::fit_uniform_image(const Image& image) const {
  if (!gram_.is_valid()) return image;
  Image values = basis_.apply_adjoint(image.cwiseProduct(weights_));
  values.real() = gram_.solve(values.real());
  values.imag() = gram_.solve(values.imag());
  return basis_.apply(values);
}

void LabelRegularizer::update_majorizer(const Vector& x) {
  // bench/regions.py generates the scenes that these were chosen on.
  constexpr float kWeight = 0.7f, kMinTolerance = 0.01f;
  const Image change = view_complex(x - get_center()) / state_.peak;
  const Image uniform = fit_uniform_image(change);
  const float epsilon = std::max(state_.smoothing_epsilon, kMinTolerance);
  const Image outline_error = basis_.get_outline_deviation() * basis_.apply_laplacian(uniform);
  set_weights(
      kWeight * state_.get_scale() /
      ((change - uniform).array().abs2() + outline_error.array().abs2() + epsilon * epsilon));
}

void LabelRegularizer::add_hessian_product(const Vector& direction, Vector& product) const {
  const Image change = view_complex(direction);
  view_complex(product) += (change - fit_uniform_image(change)).cwiseProduct(weights_);
}

void LabelRegularizer::add_hessian_diagonal(Vector& diagonal) const {
  view_complex(diagonal) += Complex32(1, 1) * weights_;
}

}  // namespace sparsetomo
