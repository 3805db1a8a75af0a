// Many complex fields on one grid, stored with one field per SIMD lane, so that a loop written
// for one field (an FFT, a Krylov step) runs on kLaneCount of them at once. Outside kernels/, use
// the whole-array functions below.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>
#include <xsimd/xsimd.hpp>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

using Complex32 = std::complex<float>;
using RealBatch = xsimd::batch<float>;
/// One row of kLaneCount fields: all real parts, then all imaginary parts.
using ComplexBatch = xsimd::batch<Complex32>;
inline constexpr Index kLaneCount = RealBatch::size;

inline ComplexBatch broadcast_scalar(Complex32 value) {
  return {RealBatch(value.real()), RealBatch(value.imag())};
}
inline Index count_blocks(Index field_count) { return (field_count + kLaneCount - 1) / kLaneCount; }

/// A (row, field) matrix in blocks of kLaneCount fields. A row is one component at one pixel, with
/// index component * pixel_count + pixel. Unused lanes of the last block stay zero.
class FieldArray {
 public:
  FieldArray() = default;
  /// All zero.
  FieldArray(Index row_count, Index field_count);
  explicit FieldArray(const Eigen::MatrixXcf& matrix);

  static double compute_bytes(Index row_count, Index field_count) {
    return double(sizeof(ComplexBatch)) * count_blocks(field_count) * row_count;
  }

  Index get_row_count() const { return row_count_; }
  Index get_field_count() const { return field_count_; }
  Index get_block_count() const { return count_blocks(field_count_); }
  ComplexBatch* get_block(Index block) { return batches_.data() + block * row_count_; }
  const ComplexBatch* get_block(Index block) const { return batches_.data() + block * row_count_; }

  /// The real part of one entry. Its imaginary part is kLaneCount floats further on.
  const float* get_entry(Index row, Index field) const {
    return reinterpret_cast<const float*>(get_block(field / kLaneCount) + row) + field % kLaneCount;
  }
  Complex32 operator()(Index row, Index field) const {
    return {get_entry(row, field)[0], get_entry(row, field)[kLaneCount]};
  }
  void set_entry(Index row, Index field, Complex32 value) {
    float* real = const_cast<float*>(get_entry(row, field));
    real[0] = value.real();
    real[kLaneCount] = value.imag();
  }
  Eigen::MatrixXcf to_matrix() const;

 private:
  /// Leaves new batches uninitialized, so that the threads that fill them also fault their pages.
  template <class T>
  struct Allocator : std::allocator<T> {
    template <class U>
    void construct(U* address) {
      ::new (address) U;
    }
  };

  Index row_count_ = 0;
  Index field_count_ = 0;
  std::vector<ComplexBatch, Allocator<ComplexBatch>> batches_;
};

FieldArray copy_leading_fields(const FieldArray& fields, Index count);
FieldArray conjugate_fields(FieldArray fields);
/// diag(weights) fields.
FieldArray scale_rows(const Eigen::VectorXcf& weights, FieldArray fields);
/// y = y_factor y + x_factor x.
void accumulate_fields(float y_factor, FieldArray& y, float x_factor, const FieldArray& x);
/// y += diag(weights) x.
void add_scaled_rows(FieldArray& y, const Eigen::VectorXcf& weights, const FieldArray& x);
/// Re sum conj(a) b over all entries.
double compute_real_dot(const FieldArray& a, const FieldArray& b);
/// For each row, the sum over fields of a conj(b).
Eigen::VectorXcf compute_row_dots(const FieldArray& a, const FieldArray& b);
/// For each row, the sum over fields of weight |a|^2. Fields past the last weight count as 0, and
/// empty weights stand for ones.
Eigen::VectorXf compute_row_powers(const FieldArray& a, const Eigen::VectorXf& weights = {});
/// For each field, the sum over rows of |a|^2.
Eigen::VectorXf compute_field_powers(const FieldArray& a);
/// Applies `transform_axes` (dense.hpp) with square matrices to every component of every field.
void filter_fields(std::span<const Eigen::MatrixXf> axis_matrices, FieldArray& fields);

/// A[:, :count]^T diag(weights) B[:, :b_count], without conjugation. Empty weights stand for ones,
/// more weights than rows for a tensor (row_weights.hpp), and a `b_count` of 0 for all fields.
Eigen::MatrixXcf correlate_fields(const FieldArray& a, Index count, const Eigen::VectorXcf& weights,
                                  const FieldArray& b, Index b_count = 0);
/// F^T diag(weights) conj(F).
Eigen::MatrixXcf compute_gram_matrix(const FieldArray& fields,
                                     const Eigen::VectorXcf& weights = {});
/// A[:, :C.rows] C.
FieldArray combine_fields(const FieldArray& a, const Eigen::MatrixXcf& c);
/// The row sums of (A[:, :C.rows] C) * B, entrywise: the transpose of `correlate_fields` in its
/// weights.
Eigen::VectorXcf contract_fields(const FieldArray& a, const Eigen::MatrixXcf& c,
                                 const FieldArray& b);
/// The same for weights that are a tensor on `component_count` components.
Eigen::VectorXcf contract_tensor_fields(const FieldArray& a, const Eigen::MatrixXcf& c,
                                        const FieldArray& b, int component_count);

}  // namespace sparsetomo
