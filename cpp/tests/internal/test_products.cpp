// The matrix products and their approximations against dense algebra.
#include <doctest/doctest.h>

#include "kernels/dense.hpp"
#include "physics/approximate_jacobian.hpp"

using namespace sparsetomo;

namespace {

float compute_error(const Eigen::MatrixXcf& actual, const Eigen::MatrixXcf& expected) {
  return (actual - expected).norm() / expected.norm();
}

}  // namespace

TEST_CASE("the complex matrix product equals the direct sum") {
  for (const auto& [rows, depth, columns] :
       {std::array{1, 1, 1}, {7, 5, 2}, {16, 300, 4}, {99, 130, 47}}) {
    const Eigen::MatrixXcf a = Eigen::MatrixXcf::Random(rows, depth),
                           b = Eigen::MatrixXcf::Random(depth, columns);
    CHECK(compute_error(multiply_matrices(a, b), a.lazyProduct(b)) < 1e-5);
  }
}

TEST_CASE("products of fields with themselves equal those with a copy") {
  const Eigen::MatrixXcf values = Eigen::MatrixXcf::Random(1031, 37);
  const FieldArray fields(values), copy(values);
  const Eigen::VectorXcf weights = Eigen::VectorXcf::Random(values.rows());
  const Eigen::MatrixXcf expected =
      multiply_matrices(values.transpose(), weights.asDiagonal() * values);
  for (const auto& [left, right] : {std::array{3, 37}, {21, 37}, {37, 37}, {19, 24}, {30, 9}}) {
    const Eigen::MatrixXcf c = Eigen::MatrixXcf::Random(left, right);
    const Eigen::VectorXcf sums = multiply_matrices(values.leftCols(left), c)
                                      .cwiseProduct(values.leftCols(right))
                                      .rowwise()
                                      .sum();
    for (const FieldArray* other : {&fields, &copy}) {
      CHECK(compute_error(correlate_fields(fields, left, weights, *other, right),
                          expected.topLeftCorner(left, right)) < 1e-5);
      CHECK(compute_error(contract_fields(fields, c, *other), sums) < 1e-5);
    }
  }
}

TEST_CASE("the approximate Jacobian is close to the exact one and has its adjoint") {
  for (const Polarization polarization : {Polarization::tm, Polarization::te}) {
    const Setup setup{{1.5e9}, LineSources{ring(56, 3)}, ring(88, 3), {}, polarization};
    const ScatteringModel model(setup, 0, Grid::square(60, 2), {}, 1e-3);
    const Linearization exact(model);
    const Eigen::MatrixXcf data = Eigen::MatrixXcf::Random(88, 56);
    const Eigen::VectorXcf change = exact.apply_jacobian_adjoint(data);
    const ApproximateJacobian approximate(0.01f);
    const Eigen::MatrixXcf response = approximate.apply(exact, change);
    CHECK(compute_error(response, exact.apply_jacobian(change)) < 0.05);
    CHECK(compute_error(approximate.apply_normal_operator(exact, change),
                        approximate.apply_adjoint(exact, response)) < 1e-4);
    CHECK(data.reshaped().dot(response.reshaped()).real() ==
          doctest::Approx(approximate.apply_adjoint(exact, data).dot(change).real())
              .epsilon(1e-3)
              .scale(0));
  }
}
