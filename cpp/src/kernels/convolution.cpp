#include "kernels/convolution.hpp"

#include <algorithm>

#include "kernels/batch_arithmetic.hpp"
#include "kernels/padded_transform.hpp"
#include "kernels/scratch_buffer.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

/// The number of lines of this length in one task: enough to outweigh moving them between cores.
Index choose_line_grain(Index length) { return std::max<Index>(4, 1024 / length); }

/// Multiplies `count` frequencies of each component, `span` apart, by the kernel's tensors.
/// A sign of -1 mirrors the kernel along that axis.
template <int ComponentCount>
void multiply_tensors(ComplexBatch* lines, Index span, Index count, const Complex32* entries,
                      std::array<float, 3> signs) {
  constexpr Index kEntryCount = ComponentCount * (ComponentCount + 1) / 2;
  const auto mirror = [&](int c, const ComplexBatch& value) {
    return c == 1 ? value : scale_batch(signs[c], value);
  };
  for (Index f = 0; f < count; ++f, entries += kEntryCount) {
    std::array<ComplexBatch, ComponentCount> values;
#pragma GCC unroll 3
    for (int c = 0; c < ComponentCount; ++c) values[c] = mirror(c, lines[c * span + f]);
#pragma GCC unroll 3
    for (int c = 0; c < ComponentCount; ++c) {
      ComplexBatch sum =
          multiply_batch(values[0], entries[ConvolutionKernel::get_entry_index(c, 0)]);
#pragma GCC unroll 2
      for (int d = 1; d < ComponentCount; ++d)
        sum += multiply_batch(values[d], entries[ConvolutionKernel::get_entry_index(c, d)]);
      store_batch(lines[c * span + f], mirror(c, sum));
    }
  }
}

}  // namespace

struct Convolution::Axis : PaddedTransform {
  /// For the even and then the odd positions: the stored frequency, from 0 to Nyquist, that mirrors
  /// the one there, and the sign of odd entries.
  std::vector<std::pair<Index, float>> folded_frequencies;

  explicit Axis(Index count) : PaddedTransform(count) {
    const Index length = get_length();
    for (Index i = 0; i < 2 * length; ++i) {
      const Index frequency = get_frequency(i % length, i / length);
      folded_frequencies.push_back(frequency <= length ? std::pair(frequency, 1.f)
                                                       : std::pair(2 * length - frequency, -1.f));
    }
  }
};

Convolution::Convolution(const ConvolutionKernel& kernel)
    : component_count_(kernel.component_count),
      x_(std::make_shared<Axis>(kernel.shape[0])),
      y_(kernel.shape[1] == kernel.shape[0] ? x_ : std::make_shared<Axis>(kernel.shape[1])),
      z_(component_count_ == 3 ? std::make_shared<Axis>(kernel.shape[2]) : nullptr) {
  const ArrayShape half{x_->get_length() + 1, y_->get_length() + 1, z_ ? z_->get_length() + 1 : 1};
  const Index entry_count = std::ssize(kernel.entries), y_count = 2 * y_->get_length();
  const double scale = 0.5 / (y_count * x_->get_length() * (z_ ? 2 * z_->get_length() : 1));
  spectrum_.resize(half[2] * half[0] * y_count * entry_count);
  parallel_for(component_count_ * component_count_, [&](Index pair) {
    const int c = pair / component_count_, d = pair % component_count_;
    if (d > c) return;
    const int entry = ConvolutionKernel::get_entry_index(c, d);
    std::vector<Complex> values(half[0] * half[1] * half[2]);
    const auto [nx, ny, nz] = kernel.shape;
    for (Index row = 0; row < nz * ny; ++row) {
      std::copy_n(&kernel.entries[entry][row * nx], nx,
                  &values[(row / ny * half[1] + row % ny) * half[0]]);
    }
    transform_symmetric(values, half, c, d);
    for (Index column = 0; column < half[2] * half[0]; ++column) {
      const Complex* source = &values[column / half[0] * half[1] * half[0] + column % half[0]];
      for (Index i = 0; i < y_count; ++i) {
        const auto [folded, sign] = y_->folded_frequencies[i];
        spectrum_[(column * y_count + i) * entry_count + entry] =
            Complex32(((c == 1) != (d == 1) ? sign * scale : scale) * source[folded * half[0]]);
      }
    }
  });
}

void Convolution::apply(const ComplexBatch* in, ComplexBatch* out) const {
  z_ ? convolve_volume(in, out) : convolve_plane(in, out, {spectrum_.data(), 1});
}

template <int ComponentCount>
void Convolution::convolve_columns(ComplexBatch* rows, Index stride, Index begin, Index end,
                                   Index parity, SpectrumSlice slice) const {
  constexpr Index kEntryCount = ComponentCount * (ComponentCount + 1) / 2;
  const Axis& y = *y_;
  const Index length = y.get_length(), span = 2 * length + 1;
  const ScratchBuffer<Axis> scratch(ComponentCount * span);
  ComplexBatch* const lines = scratch.data();
  for (Index column = begin; column < end; ++column) {
    const auto [fx, x_sign] = x_->folded_frequencies[parity * x_->get_length() + column];
    const Complex32* entries = slice.values + fx * 2 * length * kEntryCount;
    if constexpr (ComponentCount == 1) {
      y.convolve_samples({rows + column, stride}, entries, lines);
    } else {
      const auto visit_lines = [&](auto&& visit) {
        for (int c = 0; c < ComponentCount; ++c) {
          ComplexBatch* const samples = rows + c * y.get_sample_count() * stride + column;
          for (const Index y_parity : {0, 1})
            visit(samples, y_parity, lines + c * span + y_parity * length);
        }
      };
      visit_lines([&](const ComplexBatch* samples, Index y_parity, ComplexBatch* line) {
        y.transform_forward({samples, stride}, y_parity, line, {line});
      });
      multiply_tensors<ComponentCount>(lines, span, 2 * length, entries, {x_sign, 1, slice.z_sign});
      visit_lines([&](ComplexBatch* samples, Index y_parity, ComplexBatch* line) {
        y.transform_backward({line}, y_parity, line, {samples, stride});
      });
    }
  }
}

// The even and the odd x frequencies take turns, which halves the memory in use. `out` may be `in`.
void Convolution::convolve_plane(const ComplexBatch* in, ComplexBatch* out,
                                 SpectrumSlice slice) const {
  struct LineTag;
  const Axis& x = *x_;
  const Index row_count = component_count_ * y_->get_sample_count(), width = x.get_sample_count();
  const Index stride = x.get_length() | 1;  // Odd, so that a column does not fall in one cache set.
  const ScratchBuffer<Convolution> scratch(row_count * stride);
  ComplexBatch* const rows = scratch.data();
  const auto convolve = component_count_ == 1   ? &Convolution::convolve_columns<1>
                        : component_count_ == 2 ? &Convolution::convolve_columns<2>
                                                : &Convolution::convolve_columns<3>;
  // A volume has a task for each plane.
  const Index row_grain = z_ ? row_count : choose_line_grain(width);
  const Index column_grain = z_ ? x.get_length() : choose_line_grain(row_count);
  for (Index pass = 0;; ++pass) {
    parallel_ranges(row_count, row_grain, [&](Index begin, Index end) {
      const ScratchBuffer<LineTag> line_scratch(stride);
      ComplexBatch* const work = line_scratch.data();
      for (Index row = begin; row < end; ++row) {
        ComplexBatch* const line = rows + row * stride;
        const Index first = row * width;
        const ComplexBatch* samples = in + first;
        if (pass == 1 && in == out) samples = std::copy_n(samples, width, work) - width;
        if (pass > 0) x.transform_backward({line}, pass - 1, line, {out + first});
        if (pass < 2) x.transform_forward({samples}, pass, line, {line});
      }
    });
    if (pass == 2) return;
    parallel_ranges(x.get_length(), column_grain, [&](Index begin, Index end) {
      (this->*convolve)(rows, stride, begin, end, pass, slice);
    });
  }
}

// After the transform along z, each frequency is a 2-D convolution that fits in the cache.
void Convolution::convolve_volume(const ComplexBatch* in, ComplexBatch* out) const {
  constexpr Index kPrefetchDistance = 2;
  struct SlabTag;
  struct LineTag;
  const Axis& z = *z_;
  const Index length = z.get_length(), depth = z.get_sample_count();
  const Index plane_size = x_->get_sample_count() * y_->get_sample_count();
  const Index slab_stride = (component_count_ * plane_size) | 1;
  const Index slice_size = std::ssize(spectrum_) / (length + 1);
  const ScratchBuffer<SlabTag> slab_scratch(length * slab_stride);
  ComplexBatch* const slabs = slab_scratch.data();
  for (Index pass = 0;; ++pass) {
    parallel_ranges(
        component_count_ * plane_size, choose_line_grain(length), [&](Index begin, Index end) {
          const ScratchBuffer<LineTag> line_scratch(length);
          ComplexBatch* const line = line_scratch.data();
          for (Index i = begin; i < end; ++i) {
            const Index first = i / plane_size * depth * plane_size + i % plane_size;
            // The hardware follows fewer streams than a line along z has samples.
            for (Index iz = 0; iz < depth && i + kPrefetchDistance < end; ++iz) {
              const Index ahead = first + iz * plane_size + kPrefetchDistance;
              __builtin_prefetch(slabs + i + iz * slab_stride + kPrefetchDistance, 1, 2);
              if (pass < 2) __builtin_prefetch(in + ahead, 0, 2);
              if (pass > 0) __builtin_prefetch(out + ahead, 1, 2);
            }
            if (pass > 0)
              z.transform_backward({slabs + i, slab_stride}, pass - 1, line,
                                   {out + first, plane_size});
            if (pass < 2)
              z.transform_forward({in + first, plane_size}, pass, line, {slabs + i, slab_stride});
          }
        });
    if (pass == 2) return;
    parallel_for(length, [&](Index position) {
      const auto [fz, z_sign] = z.folded_frequencies[pass * length + position];
      ComplexBatch* const slab = slabs + position * slab_stride;
      convolve_plane(slab, slab, {&spectrum_[fz * slice_size], z_sign});
    });
  }
}

}  // namespace sparsetomo
