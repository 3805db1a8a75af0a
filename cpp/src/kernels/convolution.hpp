#pragma once

#include <memory>

#include "kernels/field_array.hpp"
#include "kernels/fourier.hpp"

namespace sparsetomo {

/// A symmetric tensor kernel at the non-negative offsets of a grid. Component c lies along axis c.
/// Diagonal entries are even along every axis, and entry (c, d) is odd along axes c and d.
struct ConvolutionKernel {
  ArrayShape shape;
  int component_count;
  /// Entry (c, d) with d <= c has the index c (c + 1) / 2 + d.
  std::vector<std::vector<Complex>> entries;

  static constexpr int get_entry_index(int c, int d) {
    return c >= d ? c * (c + 1) / 2 + d : d * (d + 1) / 2 + c;
  }
};

/// Convolution on a 2-D or 3-D grid, by zero-padded FFT. As a matrix K it is complex symmetric.
class Convolution {
 public:
  explicit Convolution(const ConvolutionKernel& kernel);

  /// out = K in, for one block of fields. `out` must not overlap `in`.
  void apply(const ComplexBatch* in, ComplexBatch* out) const;

 private:
  struct Axis;
  /// One z frequency of the spectrum. The sign applies to the entries that are odd along z.
  struct SpectrumSlice {
    const Complex32* values;
    float z_sign;
  };

  void convolve_volume(const ComplexBatch* in, ComplexBatch* out) const;
  void convolve_plane(const ComplexBatch* in, ComplexBatch* out, SpectrumSlice slice) const;
  template <int ComponentCount>
  void convolve_columns(ComplexBatch* rows, Index stride, Index begin, Index end, Index parity,
                        SpectrumSlice slice) const;

  int component_count_;
  std::shared_ptr<const Axis> x_, y_, z_;  // `z_` is null in 2-D
  // (z and then x frequency from 0 to Nyquist, the even y frequencies and then the odd, entry)
  std::vector<Complex32> spectrum_;
};

}  // namespace sparsetomo
