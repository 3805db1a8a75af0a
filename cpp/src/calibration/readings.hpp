// The raw readings of one frequency, and the array helpers that calibration shares.
#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "runtime/require.hpp"
#include "sparsetomo/calibrate.hpp"

namespace sparsetomo {

using BoolArray = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// (receiver, transmitter) arrays under exp(-iwt). Each is 0 for a pair that was not measured,
/// except for the two modelled fields.
struct RawReadings {
  /// The index of the frequency in the setup.
  Index frequency = 0;
  Eigen::ArrayXXcd total{};
  Eigen::ArrayXXcd incident{};
  /// The user's weights.
  Eigen::ArrayXXd weights{};
  /// The modelled field of unit sources in the empty background.
  Eigen::ArrayXXcd empty_field{};
  /// The modelled field that the reference object scatters.
  Eigen::ArrayXXcd reference_field{};

  BoolArray get_mask() const { return weights > 0; }
  /// What `incident` would be for unit sources.
  Eigen::ArrayXXcd get_model() const { return empty_field + reference_field; }
};

/// Validates the arguments of `calibrate` and returns the frequencies that have a measured pair,
/// in ascending order.
std::vector<RawReadings> collect_readings(const Setup& setup, const FieldData& total,
                                          const FieldData& incident, TimeConvention time_convention,
                                          const CalibrateOptions& options);

/// `setup` with only the frequencies of `readings`, in their order.
Setup select_frequencies(const Setup& setup, const std::vector<RawReadings>& readings);

/// Recomputes each `empty_field` for `setup`.
void update_empty_fields(const Setup& setup, std::vector<RawReadings>& readings);

/// 0 for no values.
double compute_quantile(std::vector<double> values, double fraction);
double compute_quantile(const Eigen::ArrayXXd& values, const BoolArray& mask, double fraction);

/// |values|, without the overflow guard that makes std::abs slow.
inline Eigen::ArrayXXd compute_magnitude(const Eigen::ArrayXXcd& values) {
  return values.abs2().sqrt();
}

/// numerator / denominator, and 0 where the denominator is 0.
Eigen::ArrayXXcd divide_or_zero(const Eigen::ArrayXXcd& numerator,
                                const Eigen::ArrayXXcd& denominator);

template <class T>
Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic> to_array(const Matrix<T>& matrix) {
  using RowMajor = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return RowMajor::Map(matrix.values.data(), matrix.rows, matrix.cols);
}

template <class T, class Expression>
Matrix<T> to_matrix(const Expression& array) {
  using RowMajor = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Matrix<T> matrix(array.rows(), array.cols());
  RowMajor::Map(matrix.values.data(), matrix.rows, matrix.cols) = array.template cast<T>();
  return matrix;
}

template <class T>
bool has_shape(const Matrix<T>& matrix, Index row_count, Index column_count) {
  return matrix.rows == row_count && matrix.cols == column_count &&
         std::ssize(matrix.values) == row_count * column_count;
}

template <class T>
void check_shape(const std::vector<Matrix<T>>& values, const Setup& setup, std::string_view name) {
  const auto matches_setup = [&](const Matrix<T>& matrix) {
    return has_shape(matrix, setup.receiver_count(), setup.transmitter_count());
  };
  require(
      std::ssize(values) == setup.frequency_count() && std::ranges::all_of(values, matches_setup),
      name, " must have shape (frequencies, receivers, transmitters) = (", setup.frequency_count(),
      ", ", setup.receiver_count(), ", ", setup.transmitter_count(), ")");
}

}  // namespace sparsetomo
