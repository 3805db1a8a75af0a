// Solves a single-precision problem in double precision where single precision cannot resolve it.
#pragma once

#include "sparse/atoms.hpp"
#include "sparse/checks.hpp"

namespace sparsetomo::sparse {

template <class T>
constexpr bool kIsSingle = sizeof(Real<T>) == 4;

template <class T>
using Double = std::conditional_t<kIsComplex<T>, std::complex<double>, double>;

/// The largest norm of a row.
template <class T>
double find_max_row_norm(MatrixView<T> rows) {
  double max_energy = 0;
  for (Index i = 0; i < rows.rows; ++i) {
    double energy = 0;
    if (rows.column_order) {
      for (Index m = 0; m < rows.cols; ++m) energy += abs2(rows(i, m));
    } else {
      energy = Products<T>::compute_energy(&rows(i, 0), rows.cols);
    }
    max_energy = std::max(max_energy, energy);
  }
  return std::sqrt(max_energy);
}

/// Returns solve(atoms, signals) after checking `signals`. Both are converted to double precision
/// if `atoms` is a single-precision matrix, and either `needs_double` is set or the products of
/// its Gram entries would leave the range of the type.
template <class T, class Solve>
Codes<T> solve_in_sufficient_precision(const Atoms<T>& atoms, MatrixView<T> signals,
                                       bool needs_double, Solve&& solve) {
  check_signals(signals, atoms.length());
  if constexpr (kIsSingle<T>) {
    if (atoms.is_matrix() && (needs_double || atoms.has_extreme_norms())) {
      using D = Double<T>;
      const MatrixView<T> matrix = atoms.get_matrix();
      require_memory(sizeof(D) * double(atoms.length()) * double(atoms.count() + signals.rows),
                     "solving this problem in double precision");
      std::vector<D> storage[2];
      const auto convert = [](MatrixView<T> view, std::vector<D>& values) {
        values.assign(view.values, view.values + view.rows * view.cols);
        return MatrixView<D>(values.data(), view.rows, view.cols, view.column_order);
      };
      const Dictionary<D> dictionary = convert(matrix, storage[0]);
      Codes<D> codes = solve(Atoms<D>(dictionary), convert(signals, storage[1]));
      std::vector<T> values(codes.values.begin(), codes.values.end());
      require(std::ranges::all_of(values, [](T value) { return std::isfinite(std::abs(value)); }),
              "the coefficients overflow single precision: give dictionary in double precision");
      return {codes.atom_count, std::move(codes.starts), std::move(codes.atoms), std::move(values),
              codes.unconverged};
    }
  }
  return solve(atoms, signals);
}

}  // namespace sparsetomo::sparse
