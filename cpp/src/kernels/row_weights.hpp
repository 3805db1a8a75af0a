#pragma once

#include "kernels/batch_arithmetic.hpp"

namespace sparsetomo {

/// A vector of weights as a symmetric matrix on the rows of a FieldArray. One weight per row is its
/// diagonal. Further weights make it a tensor at each pixel: they are the entries xy and, with
/// three components, xz and yz, each for all pixels.
class RowWeights {
 public:
  /// `weights` must outlive it.
  RowWeights(const Eigen::VectorXcf& weights, Index row_count)
      : values_(weights.data()),
        component_count_(weights.size() <= row_count      ? 1
                         : weights.size() < 2 * row_count ? 2
                                                          : 3),
        pixel_count_(row_count / component_count_) {}

  static constexpr int count_entries(int component_count) {
    return component_count * (component_count + 1) / 2;
  }
  /// The index of entry (c, d) among the tensor's entries.
  static constexpr int get_entry_index(int c, int d, int component_count) {
    return c == d ? c : component_count + c + d - 1;
  }

  /// 1 for a diagonal matrix, whose pixels are its rows.
  int get_component_count() const { return component_count_; }

  /// Component `c` of the product at one pixel, where get_value(d) is the field's component `d`.
  template <int ComponentCount, class GetValue>
  [[gnu::always_inline]] ComplexBatch multiply_pixel(Index pixel, int c,
                                                     GetValue&& get_value) const {
    const auto get_entry = [&](int d) -> const Complex32& {
      return values_[get_entry_index(c, d, ComponentCount) * pixel_count_ + pixel];
    };
    ComplexBatch sum = multiply_batch(get_value(0), get_entry(0));
#pragma GCC unroll 2
    for (int d = 1; d < ComponentCount; ++d) sum += multiply_batch(get_value(d), get_entry(d));
    return sum;
  }

  /// Writes `count` rows of the product with one block of fields, from row `first` on, to `out`.
  void multiply_rows(const ComplexBatch* block, Index first, Index count, ComplexBatch* out) const {
    if (component_count_ == 1) multiply_tensor_rows<1>(block, first, count, out);
    if (component_count_ == 2) multiply_tensor_rows<2>(block, first, count, out);
    if (component_count_ == 3) multiply_tensor_rows<3>(block, first, count, out);
  }

 private:
  template <int ComponentCount>
  void multiply_tensor_rows(const ComplexBatch* block, Index first, Index count,
                            ComplexBatch* out) const {
    for (int c = 0; c < ComponentCount; ++c) {
      const Index offset = c * pixel_count_, end = std::min(first + count - offset, pixel_count_);
      for (Index pixel = std::max<Index>(first - offset, 0); pixel < end; ++pixel) {
        store_batch(out[offset + pixel - first],
                    multiply_pixel<ComponentCount>(
                        pixel, c, [&](int d) { return block[d * pixel_count_ + pixel]; }));
      }
    }
  }

  const Complex32* values_;
  int component_count_;
  Index pixel_count_;
};

}  // namespace sparsetomo
