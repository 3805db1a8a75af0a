#include <Eigen/Cholesky>

#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

Eigen::MatrixXf multiply_real_matrices(const Eigen::MatrixXf& a, const Eigen::MatrixXf& b) {
  return a * b;
}

Eigen::MatrixXf multiply_transposed(const Eigen::Ref<const Eigen::MatrixXf>& a,
                                    const Eigen::Ref<const Eigen::MatrixXf>& b) {
  return a.transpose() * b;
}

// Each product moves the slowest axis to the innermost position.
Eigen::VectorXf transform_axes(std::span<const Eigen::MatrixXf> axis_matrices,
                               Eigen::VectorXf values) {
  constexpr Index kMinProductsPerTask = 200'000;
  for (const Eigen::MatrixXf& matrix : axis_matrices) {
    const Eigen::Index inner_size = values.size() / matrix.cols();
    Eigen::VectorXf transformed(matrix.rows() * inner_size);
    auto target = Eigen::MatrixXf::Map(transformed.data(), matrix.rows(), inner_size);
    const auto source = Eigen::MatrixXf::Map(values.data(), inner_size, matrix.cols());
    const Index grain = 24 * (kMinProductsPerTask / (24 * matrix.size()) + 1);
    parallel_ranges(inner_size, grain, [&](Index begin, Index end) {
      target.middleCols(begin, end - begin).noalias() =
          matrix * source.middleRows(begin, end - begin).transpose();
    });
    values = std::move(transformed);
  }
  return values;
}

CholeskyFactor::CholeskyFactor(Eigen::MatrixXf matrix) : lower_(std::move(matrix)) {
  is_valid_ = Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>>(lower_).info() == Eigen::Success;
}

Eigen::MatrixXf CholeskyFactor::solve_lower(Eigen::MatrixXf b) const {
  lower_.triangularView<Eigen::Lower>().solveInPlace(b);
  return b;
}

Eigen::MatrixXf CholeskyFactor::solve(Eigen::MatrixXf b) const {
  b = solve_lower(std::move(b));
  lower_.transpose().triangularView<Eigen::Upper>().solveInPlace(b);
  return b;
}

double CholeskyFactor::compute_log_determinant() const {
  return 2 * lower_.diagonal().cast<double>().array().log().sum();
}

}  // namespace sparsetomo
