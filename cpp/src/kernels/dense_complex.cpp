#include <Eigen/Eigenvalues>
#include <Eigen/LU>

#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

Eigen::MatrixXcf solve_linear_system(const Eigen::MatrixXcf& a, const Eigen::MatrixXcf& b) {
  constexpr Index kMinProductsPerTask = 50'000;
  const Eigen::PartialPivLU<Eigen::MatrixXcf> factors(a);
  Eigen::MatrixXcf x(a.cols(), b.cols());
  parallel_ranges(
      b.cols(), 16 * (kMinProductsPerTask / (16 * a.size() + 1) + 1), [&](Index begin, Index end) {
        x.middleCols(begin, end - begin) =
            Eigen::MatrixXcf(factors.solve(Eigen::MatrixXcf(b.middleCols(begin, end - begin))));
      });
  return x;
}

HermitianEigensystem decompose_hermitian(const Eigen::MatrixXcf& matrix) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcf> solver(matrix);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace sparsetomo
