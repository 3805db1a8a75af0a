#include "kernels/field_array.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

constexpr Index kBatchesPerTask = 16384;

/// Calls visit(batch index, row) for every batch of an array.
template <class Visit>
void visit_batches(const FieldArray& fields, Visit&& visit) {
  const Index row_count = fields.get_row_count();
  for (Index block = 0; block < fields.get_block_count(); ++block) {
    for (Index row = 0; row < row_count; ++row) visit(block * row_count + row, row);
  }
}

auto view_floats(const FieldArray& fields) {
  return Eigen::VectorXf::Map(
      reinterpret_cast<float*>(const_cast<ComplexBatch*>(fields.get_block(0))),
      2 * kLaneCount * fields.get_block_count() * fields.get_row_count());
}

}  // namespace

FieldArray::FieldArray(Index row_count, Index field_count)
    : row_count_(row_count),
      field_count_(field_count),
      batches_(row_count * count_blocks(field_count)) {
  parallel_ranges(std::ssize(batches_), kBatchesPerTask, [&](Index begin, Index end) {
    std::memset(static_cast<void*>(&batches_[begin]), 0, (end - begin) * sizeof(ComplexBatch));
  });
}

FieldArray::FieldArray(const Eigen::MatrixXcf& matrix) : FieldArray(matrix.rows(), matrix.cols()) {
  for (Index field = 0; field < field_count_; ++field) {
    for (Index row = 0; row < row_count_; ++row) set_entry(row, field, matrix(row, field));
  }
}

Eigen::MatrixXcf FieldArray::to_matrix() const {
  Eigen::MatrixXcf matrix(row_count_, field_count_);
  for (Index field = 0; field < field_count_; ++field) {
    for (Index row = 0; row < row_count_; ++row) matrix(row, field) = (*this)(row, field);
  }
  return matrix;
}

FieldArray copy_leading_fields(const FieldArray& fields, Index count) {
  FieldArray result(fields.get_row_count(), count);
  for (Index block = 0; block < result.get_block_count(); ++block) {
    std::array<float, kLaneCount> is_kept{};
    std::fill_n(is_kept.begin(), std::min(kLaneCount, count - block * kLaneCount), 1.f);
    const RealBatch mask = RealBatch::load_unaligned(is_kept.data());
    for (Index row = 0; row < fields.get_row_count(); ++row) {
      const ComplexBatch value = fields.get_block(block)[row];
      result.get_block(block)[row] = {mask * value.real(), mask * value.imag()};
    }
  }
  return result;
}

FieldArray conjugate_fields(FieldArray fields) {
  ComplexBatch* values = fields.get_block(0);
  visit_batches(fields, [&](Index i, Index) { values[i] = xsimd::conj(values[i]); });
  return fields;
}

FieldArray scale_rows(const Eigen::VectorXcf& weights, FieldArray fields) {
  ComplexBatch* values = fields.get_block(0);
  visit_batches(fields, [&](Index i, Index row) { values[i] *= broadcast_scalar(weights[row]); });
  return fields;
}

void accumulate_fields(float y_factor, FieldArray& y, float x_factor, const FieldArray& x) {
  view_floats(y) = y_factor * view_floats(y) + x_factor * view_floats(x);
}

void add_scaled_rows(FieldArray& y, const Eigen::VectorXcf& weights, const FieldArray& x) {
  ComplexBatch* out = y.get_block(0);
  const ComplexBatch* in = x.get_block(0);
  visit_batches(y, [&](Index i, Index row) { out[i] += broadcast_scalar(weights[row]) * in[i]; });
}

double compute_real_dot(const FieldArray& a, const FieldArray& b) {
  return view_floats(a).dot(view_floats(b));
}

Eigen::VectorXcf compute_row_dots(const FieldArray& a, const FieldArray& b) {
  Eigen::VectorXcf dots(a.get_row_count());
  for (Index row = 0; row < dots.size(); ++row) {
    ComplexBatch sum = broadcast_scalar(0);
    for (Index block = 0; block < a.get_block_count(); ++block)
      sum += a.get_block(block)[row] * xsimd::conj(b.get_block(block)[row]);
    dots[row] = {xsimd::reduce_add(sum.real()), xsimd::reduce_add(sum.imag())};
  }
  return dots;
}

Eigen::VectorXf compute_row_powers(const FieldArray& a, const Eigen::VectorXf& weights) {
  Eigen::VectorXf padded =
      Eigen::VectorXf::Constant(a.get_block_count() * kLaneCount, !weights.size());
  padded.head(weights.size()) = weights;
  Eigen::VectorXf powers(a.get_row_count());
  parallel_ranges(powers.size(), kBatchesPerTask / (a.get_block_count() + 1) + 1,
                  [&](Index begin, Index end) {
                    for (Index row = begin; row < end; ++row) {
                      RealBatch sum(0.f);
                      for (Index block = 0; block < a.get_block_count(); ++block) {
                        sum += xsimd::norm(a.get_block(block)[row]) *
                               RealBatch::load_unaligned(&padded[block * kLaneCount]);
                      }
                      powers[row] = xsimd::reduce_add(sum);
                    }
                  });
  return powers;
}

Eigen::VectorXf compute_field_powers(const FieldArray& a) {
  Eigen::VectorXf powers(a.get_block_count() * kLaneCount);
  parallel_ranges(a.get_block_count(), kBatchesPerTask / a.get_row_count() + 1,
                  [&](Index begin, Index end) {
                    for (Index block = begin; block < end; ++block) {
                      RealBatch sum(0.f);
                      for (Index row = 0; row < a.get_row_count(); ++row)
                        sum += xsimd::norm(a.get_block(block)[row]);
                      sum.store_unaligned(&powers[block * kLaneCount]);
                    }
                  });
  return powers.head(a.get_field_count());
}

void filter_fields(std::span<const Eigen::MatrixXf> axis_matrices, FieldArray& fields) {
  constexpr Index kChannelCount = 2 * kLaneCount;
  Index pixel_count = 1;
  for (const Eigen::MatrixXf& matrix : axis_matrices) pixel_count *= matrix.cols();
  auto values = view_floats(fields);
  for (Index first = 0; first < values.size(); first += kChannelCount * pixel_count) {
    auto component = Eigen::MatrixXf::Map(&values[first], kChannelCount, pixel_count);
    const Eigen::VectorXf filtered = transform_axes(axis_matrices, component.reshaped());
    component = filtered.reshaped(pixel_count, kChannelCount).transpose();
  }
}

}  // namespace sparsetomo
