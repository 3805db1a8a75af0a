// Every sparse solver in every precision, on sizes that no SIMD width divides.
#include <algorithm>
#include <cmath>
#include <random>
#include <sparsetomo/sparse.hpp>
#include <string>

#include "assertions.hpp"

using namespace sparsetomo;

namespace {

constexpr Index kRows = 37;
constexpr Index kAtoms = 53;

template <class T>
Matrix<T> make_gaussian_matrix(Index rows, Index cols) {
  std::mt19937 generator(rows);
  std::normal_distribution<double> normal(0, 1 / std::sqrt(kRows));
  Matrix<T> matrix(rows, cols);
  for (T& value : matrix.values) {
    value = normal(generator);
    if constexpr (!std::is_floating_point_v<T>) value.imag(normal(generator));
  }
  return matrix;
}

template <class T>
Operator<T> make_operator(const Matrix<T>& matrix) {
  const auto apply = [&matrix](const T* code, T* signal) {
    std::fill_n(signal, kRows, T{});
    for (Index i = 0; i < kRows * kAtoms; ++i)
      signal[i / kAtoms] += matrix.values[i] * code[i % kAtoms];
  };
  const auto adjoint = [&matrix](const T* signal, T* code) {
    std::fill_n(code, kAtoms, T{});
    for (Index i = 0; i < kRows * kAtoms; ++i) {
      T entry = matrix.values[i];
      if constexpr (!std::is_floating_point_v<T>) entry = std::conj(entry);
      code[i % kAtoms] += entry * signal[i / kAtoms];
    }
  };
  return {kRows, kAtoms, apply, adjoint};
}

template <class T>
void check_recovery(const Dictionary<T>& dictionary, const Operator<T>& product, Index count,
                    const std::string& label) {
  Matrix<T> truth(count, kAtoms);
  Matrix<T> signals(count, kRows);
  for (Index i = 0; i < count; ++i) {
    truth(i, i % kAtoms) = 1;
    truth(i, (i + 17) % kAtoms) = -2;
    product.apply(&truth(i, 0), &signals(i, 0));
  }
  CAPTURE(label);
  CAPTURE(count);
  const auto check_codes = [&](const Codes<T>& codes, const std::string& solver) {
    CAPTURE(solver);
    CHECK(compute_max_difference(codes.dense().values, truth.values) < 0.05);
  };
  check_codes(fista<T>(dictionary, signals, 0.005), "fista");
  check_codes(lasso<T>(dictionary, signals, 0.005), "lasso");
  check_codes(basis_pursuit<T>(dictionary, signals, 0.001), "basis_pursuit");
  check_codes(omp<T>(dictionary, signals, {.nonzeros = 5, .tolerance = 0.001}), "omp");
  check_codes(cosamp<T>(dictionary, signals, {.nonzeros = 2}), "cosamp");
}

}  // namespace

TEST_CASE_TEMPLATE("Solvers recover sparse codes", T, float, double, std::complex<float>,
                   std::complex<double>) {
  const Matrix<T> matrix = make_gaussian_matrix<T>(kRows, kAtoms);
  const Operator<T> product = make_operator(matrix);
  check_recovery<T>(matrix, product, 1, "matrix");
  check_recovery<T>(matrix, product, 5, "matrix");
  check_recovery<T>(matrix, product, 71, "matrix");
  check_recovery<T>(product, product, 3, "operator");

  const Matrix<T> atoms = learn_dictionary<T>(make_gaussian_matrix<T>(301, 11), {.atoms = 19});
  double energy = 0;
  for (const T value : atoms.values) energy += std::norm(value);
  CHECK(std::abs(energy - 19) < 0.01);
  expect_throws("penalty", [&] { fista<T>(matrix, make_gaussian_matrix<T>(1, kRows), -1); });
}
