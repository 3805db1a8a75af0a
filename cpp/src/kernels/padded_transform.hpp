// The DFT of a zero-padded line of batches, for convolutions. The DFT of m values padded with m
// zeros is two DFTs of length m: of the values for the even frequencies, and of the values times
// exp(-i pi j / m) for the odd. A convolution needs the frequencies in no particular order, so the
// passes run in place, and the first and the last read and write the caller's strided arrays. A
// general FFT library would spend more time on copies and reordering than on these short lines.
#pragma once

#include "kernels/field_array.hpp"

namespace sparsetomo {

template <class T>
struct Strided {
  T* first;
  Index stride = 1;

  T& operator[](Index i) const { return first[i * stride]; }
};

class PaddedTransform {
 public:
  explicit PaddedTransform(Index sample_count);

  Index get_sample_count() const { return sample_count_; }
  /// The number of frequencies of each parity: half the padded length.
  Index get_length() const { return length_; }
  /// The frequency, from 0 to 2 get_length() - 1, at a position of a transformed line.
  Index get_frequency(Index position, Index parity) const;

  /// The frequencies of one parity. `line` is scratch memory for get_length() batches, and may be
  /// `spectrum`.
  void transform_forward(Strided<const ComplexBatch> samples, Index parity, ComplexBatch* line,
                         Strided<ComplexBatch> spectrum) const;
  /// The unnormalized inverse. Parity 0 sets `samples`, and parity 1 adds to them.
  void transform_backward(Strided<const ComplexBatch> spectrum, Index parity, ComplexBatch* line,
                          Strided<ComplexBatch> samples) const;
  /// Convolves in place. `factors` holds the even and then the odd frequencies of the kernel, by
  /// position. `lines` is scratch memory for 2 get_length() batches.
  void convolve_samples(Strided<ComplexBatch> samples, const Complex32* factors,
                        ComplexBatch* lines) const;

 private:
  /// One decimation-in-frequency pass: butterflies on `radix` values that lie `distance` apart.
  struct Pass {
    Index radix, distance;
    std::vector<Complex32> twiddles;  // (position within `distance`, output from 1)
  };

  void run_outer_forward_passes(Strided<const ComplexBatch> samples, Index parity,
                                ComplexBatch* line) const;
  void run_outer_backward_passes(ComplexBatch* line, Index parity,
                                 Strided<ComplexBatch> samples) const;

  Index sample_count_, length_;
  std::vector<Pass> passes_;             // at least two
  std::vector<Complex32> odd_twiddles_;  // in the order of the first pass
};

}  // namespace sparsetomo
