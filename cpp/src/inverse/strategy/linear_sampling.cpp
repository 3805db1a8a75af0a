// The factorization method (Kirsch 1998): a point is inside the scatterer if its field g at the
// receivers is in the range of (D D^H)^(1/4), with D the data. With the relative singular values s
// and the left singular vectors u of D, the indicator is
//   -log(1 - sum s / (s + regularization) |u^H g|^2 / |g|^2).
#include "inverse/strategy/linear_sampling.hpp"

#include "kernels/dense.hpp"

namespace sparsetomo {

Eigen::ArrayXf compute_sampling_indicator(const ScatteringModel& model,
                                          const Eigen::MatrixXcf& data, float regularization) {
  // The square root of single precision limits singular values that come from a Gram matrix.
  constexpr float kMinSingularValue = 1e-3f;
  const Eigen::MatrixXcf normalized = data.stableNormalized();
  const HermitianEigensystem gram =
      decompose_hermitian(multiply_matrices(normalized.adjoint(), normalized));
  const float largest = gram.values.maxCoeff();
  const Eigen::ArrayXf s = (gram.values.array() / largest).max(0.f).sqrt().max(kMinSingularValue);
  const auto compute_power = [&](const Eigen::MatrixXcf& vectors,
                                 const Eigen::VectorXf& weights) -> Eigen::ArrayXf {
    return model.sum_components(compute_row_powers(model.apply_data_adjoint(vectors), weights));
  };
  const Eigen::ArrayXf total =
      compute_power(Eigen::MatrixXcf::Identity(data.rows(), data.rows()), {});
  const Eigen::ArrayXf in_range = compute_power(multiply_matrices(normalized, gram.vectors),
                                                (largest * s * (s + regularization)).inverse());
  return (total > 0).select(-(1 - in_range / total).max(regularization).log(), 0);
}

}  // namespace sparsetomo
