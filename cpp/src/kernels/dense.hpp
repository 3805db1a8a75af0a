// Dense products and factorizations. Each Eigen instantiation takes seconds to compile, so the
// tomography code calls these functions and instantiates none itself.
#pragma once

#include <Eigen/Core>
#include <span>

namespace sparsetomo {

Eigen::MatrixXcf multiply_matrices(const Eigen::MatrixXcf& a, const Eigen::MatrixXcf& b);
Eigen::MatrixXf multiply_real_matrices(const Eigen::MatrixXf& a, const Eigen::MatrixXf& b);
/// a^T b.
Eigen::MatrixXf multiply_transposed(const Eigen::Ref<const Eigen::MatrixXf>& a,
                                    const Eigen::Ref<const Eigen::MatrixXf>& b);

/// Multiplies an array along each axis by that axis's (new, old) matrix, slowest axis first. An
/// innermost axis without a matrix becomes the outermost one.
Eigen::VectorXf transform_axes(std::span<const Eigen::MatrixXf> axis_matrices,
                               Eigen::VectorXf values);

/// a^-1 b, by LU factorization with partial pivoting.
Eigen::MatrixXcf solve_linear_system(const Eigen::MatrixXcf& a, const Eigen::MatrixXcf& b);

struct HermitianEigensystem {
  /// Ascending.
  Eigen::VectorXf values;
  Eigen::MatrixXcf vectors;
};
HermitianEigensystem decompose_hermitian(const Eigen::MatrixXcf& matrix);

/// The Cholesky factorization L L^T of a symmetric positive definite matrix.
class CholeskyFactor {
 public:
  CholeskyFactor() = default;
  explicit CholeskyFactor(Eigen::MatrixXf matrix);

  bool is_valid() const { return is_valid_; }
  /// (L L^T)^-1 b.
  Eigen::MatrixXf solve(Eigen::MatrixXf b) const;
  /// L^-1 b.
  Eigen::MatrixXf solve_lower(Eigen::MatrixXf b) const;
  double compute_log_determinant() const;

 private:
  Eigen::MatrixXf lower_;
  bool is_valid_ = false;
};

}  // namespace sparsetomo
