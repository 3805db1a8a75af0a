#include "imaging/patch_group.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sparsetomo::imaging {
namespace {

using FloatBatch = xsimd::batch<float>;
constexpr int kLanes = FloatBatch::size;
constexpr int kBatchesPerRow = kGroupSize / kLanes;
static_assert(kLanes <= kRowOverrun);

struct alignas(64) GroupMatrix {
  float entries[kGroupSize * kGroupSize];

  constexpr float* operator[](int row) { return entries + row * kGroupSize; }
  constexpr const float* operator[](int row) const { return entries + row * kGroupSize; }
};

constexpr GroupMatrix kIdentity = [] {
  GroupMatrix identity{};
  for (int i = 0; i < kGroupSize; ++i) identity[i][i] = 1;
  return identity;
}();

FloatBatch load_batch(const float* values) { return FloatBatch::load_aligned(values); }

constexpr Index round_up_to_lanes(Index count) { return (count + kLanes - 1) / kLanes * kLanes; }

/// `row_count` rows by kWidth SIMD vectors of out = left right. `right` has kGroupSize rows, and
/// they are `stride` apart, as those of `out` are.
template <int kWidth>
void multiply_columns(const GroupMatrix& left, int row_count, const float* right, Index stride,
                      float* out) {
  constexpr int kHeight = 4;
  for (int first = 0; first < row_count; first += kHeight) {
    FloatBatch sums[kHeight * kWidth];
#pragma GCC unroll 12
    for (FloatBatch& sum : sums) sum = FloatBatch(0.0F);
#pragma GCC unroll 2
    for (int k = 0; k < kGroupSize; ++k) {
#pragma GCC unroll 12
      for (int n = 0; n < kHeight * kWidth; ++n) {
        sums[n] = xsimd::fma(FloatBatch(left[first + n / kWidth][k]),
                             load_batch(right + k * stride + n % kWidth * kLanes), sums[n]);
      }
    }
#pragma GCC unroll 12
    for (int n = 0; n < kHeight * kWidth; ++n) {
      sums[n].store_aligned(out + (first + n / kWidth) * stride + n % kWidth * kLanes);
    }
  }
}

void multiply_matrices(const GroupMatrix& left, int row_count, const float* right, Index length,
                       Index stride, float* out) {
  for (Index done = 0; done < length;) {
    const Index remaining = (length - done) / kLanes;
    const int width = remaining == 1 ? 1 : remaining == 2 || remaining == 4 ? 2 : 3;
    constexpr std::array kKernels = {multiply_columns<1>, multiply_columns<2>, multiply_columns<3>};
    kKernels[width - 1](left, row_count, right + done, stride, out + done);
    done += width * kLanes;
  }
}

/// Transposes kLanes x kLanes values from rows `stride` apart to rows kGroupSize apart.
void transpose_block(const float* source, Index stride, float* target) {
  FloatBatch block[kLanes];
#pragma GCC unroll 16
  for (int j = 0; j < kLanes; ++j) block[j] = load_batch(source + j * stride);
  xsimd::transpose(block, block + kLanes);
#pragma GCC unroll 16
  for (int j = 0; j < kLanes; ++j) block[j].store_aligned(target + j * kGroupSize);
}

/// Y^T Y, for Y of `length` rows and kGroupSize columns.
void compute_gram_matrix(const float* pixels, Index length, GroupMatrix& gram) {
  constexpr int kHeight = 4, kWidth = 2 * kLanes;
  for (int column = 0; column < kGroupSize; column += kWidth) {
    for (int row = column; row < kGroupSize; row += kHeight) {
      FloatBatch sums[2 * kHeight];
#pragma GCC unroll 8
      for (FloatBatch& sum : sums) sum = FloatBatch(0.0F);
      for (const float* pixel = pixels; pixel < pixels + length * kGroupSize; pixel += kGroupSize) {
#pragma GCC unroll 8
        for (int n = 0; n < 2 * kHeight; ++n) {
          sums[n] = xsimd::fma(FloatBatch(pixel[row + n / 2]),
                               load_batch(pixel + column + n % 2 * kLanes), sums[n]);
        }
      }
#pragma GCC unroll 8
      for (int n = 0; n < 2 * kHeight; ++n) {
        sums[n].store_aligned(gram[row + n / 2] + column + n % 2 * kLanes);
      }
    }
  }
  for (int row = 0; row < kGroupSize; row += kLanes) {
    for (int column = (row / kWidth + 1) * kWidth; column < kGroupSize; column += kLanes) {
      transpose_block(gram[column] + row, kGroupSize, gram[row] + column);
    }
  }
}

/// Gauss-Jordan elimination in place, without pivoting, which a positive definite matrix allows.
/// Eliminating two columns in each sweep halves the stores, which limit the speed.
void invert_matrix(GroupMatrix& matrix) {
  for (int block = 0; block < kBatchesPerRow; ++block) {
    const int offset = block * kLanes;
    for (int p = offset; p < offset + kLanes; p += 2) {
      // SIMD vectors are numbered from the one that holds the pivot columns.
      const auto get_column = [offset](int b) { return (offset + b * kLanes) % kGroupSize; };
      const FloatBatch first_unit = load_batch(kIdentity[p] + offset);
      const FloatBatch second_unit = load_batch(kIdentity[p + 1] + offset);
      const FloatBatch other_columns = 1.0F - first_unit - second_unit;
      const float first_scale = 1 / matrix[p][p], upper = matrix[p][p + 1] * first_scale;
      const float lower = matrix[p + 1][p];
      const float second_scale = 1 / (matrix[p + 1][p + 1] - lower * upper);
      FloatBatch first[kBatchesPerRow], second[kBatchesPerRow];
#pragma GCC unroll 8
      for (int b = 0; b < kBatchesPerRow; ++b) {
        first[b] = load_batch(matrix[p] + get_column(b));
        second[b] = load_batch(matrix[p + 1] + get_column(b));
        if (b == 0) {
          first[b] = xsimd::fma(first[b], other_columns, first_unit);
          second[b] = xsimd::fma(second[b], other_columns, second_unit);
        }
        first[b] *= first_scale;
        second[b] = (second[b] - lower * first[b]) * second_scale;
        first[b] -= upper * second[b];
      }
      for (int i = 0; i < kGroupSize; ++i) {
        const FloatBatch first_factor(matrix[i][p]), second_factor(matrix[i][p + 1]);
#pragma GCC unroll 8
        for (int b = 0; b < kBatchesPerRow; ++b) {
          FloatBatch row = load_batch(matrix[i] + get_column(b));
          if (b == 0) row *= other_columns;
          row = xsimd::fnma(second_factor, second[b], xsimd::fnma(first_factor, first[b], row));
          row.store_aligned(matrix[i] + get_column(b));
        }
      }
#pragma GCC unroll 8
      for (int b = 0; b < kBatchesPerRow; ++b) {
        first[b].store_aligned(matrix[p] + get_column(b));
        second[b].store_aligned(matrix[p + 1] + get_column(b));
      }
    }
  }
}

}  // namespace

PatchGroup::PatchGroup(int side, Index channel_count, Index stride)
    : side_(side),
      channel_count_(channel_count),
      image_stride_(stride),
      length_(channel_count * side * side),
      padded_length_(round_up_to_lanes(length_)),
      patch_stride_(padded_length_ + kLanes),
      patches_(kGroupSize * patch_stride_),
      residuals_(patches_.size()),
      window_(side * round_up_to_lanes(side)) {
  std::vector<float> taper(side);
  for (int i = 0; i < side; ++i) taper[i] = std::sin(std::numbers::pi * (i + 0.5) / side);
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) window_[i * round_up_to_lanes(side) + j] = taper[i] * taper[j];
  }
}

void PatchGroup::load_patches(const Plane* channels, std::span<const Index> patches) {
  const Index side = side_, stride = image_stride_;
  for (int k = 0; k < kGroupSize; ++k) {
    float* out = &patches_[k * patch_stride_];
    for (Index c = 0; c < channel_count_; ++c) {
      const float* patch = channels[c].values.data() + patches[k];
      // The last SIMD vector of a row overruns into the next row, and so is written first.
      for (Index j = round_up_to_lanes(side) - kLanes; j >= 0; j -= kLanes) {
        for (Index i = 0; i < side; ++i) {
          FloatBatch::load_unaligned(patch + i * stride + j).store_unaligned(out + i * side + j);
        }
      }
      out += side * side;
    }
    FloatBatch(0.0F).store_unaligned(out);
  }
}

// With the mean patch removed, the group Y has its singular vectors as dictionary and its singular
// values s as code. Noise alone reaches t = noise (sqrt(pixels) + sqrt(patches)). The code is
// shrunk to s (1 - (1 + s^2 / t^2)^-2), which removes small values and keeps large ones, so
//   residual = Y (I + Y^T Y / t^2)^-2,
// and no decomposition is needed. The power 2 gave 0.5 dB more than 1 in inpainting; 3, no more.
void PatchGroup::compute_residuals(float noise, int count) {
  float* patches = patches_.data();
  const Index length = padded_length_, stride = patch_stride_;
  for (Index m = 0; m < length; m += kLanes) {
    FloatBatch even(0.0F), odd(0.0F);
    for (int k = 0; k < kGroupSize; k += 2) {
      even += load_batch(patches + k * stride + m);
      odd += load_batch(patches + (k + 1) * stride + m);
    }
    const FloatBatch mean = (even + odd) * (1.0F / kGroupSize);
    for (int k = 0; k < kGroupSize; ++k) {
      (load_batch(patches + k * stride + m) - mean).store_aligned(patches + k * stride + m);
    }
    // The residuals' memory holds the transposed group until they are computed.
    for (int k = 0; k < kGroupSize; k += kLanes) {
      transpose_block(patches + k * stride + m, stride, &residuals_[m * kGroupSize + k]);
    }
  }
  GroupMatrix gram, filter;
  compute_gram_matrix(residuals_.data(), length_, gram);
  float trace = 0;
  for (int i = 0; i < kGroupSize; ++i) trace += gram[i][i];
  const float t = noise * (std::sqrt(static_cast<float>(length_)) + std::sqrt(1.0F * kGroupSize));
  // The lower bound keeps the matrix positive definite in single precision at any contrast.
  const float scale = 1 / std::max(t * t, 1e-5F * trace);
  for (int i = 0; i < kGroupSize * kGroupSize; ++i) {
    gram.entries[i] = gram.entries[i] * scale + kIdentity.entries[i];
  }
  invert_matrix(gram);
  multiply_matrices(gram, count, gram.entries, kGroupSize, kGroupSize, filter.entries);
  multiply_matrices(filter, count, patches, length, stride, residuals_.data());
}

void PatchGroup::add_residuals(Plane* channels, std::span<const Index> patches) const {
  const Index side = side_, stride = image_stride_, width = round_up_to_lanes(side);
  const float* window = window_.data();
  for (size_t k = 0; k < patches.size(); ++k) {
    for (Index c = 0; c < channel_count_; ++c) {
      const float* residual = &residuals_[k * patch_stride_ + c * side * side];
      float* out = channels[c].values.data() + patches[k];
      for (Index j = 0; j < side; j += kLanes) {
        for (Index i = 0; i < side; ++i) {
          float* sum = out + i * stride + j;
          xsimd::fma(load_batch(window + i * width + j),
                     FloatBatch::load_unaligned(residual + i * side + j),
                     FloatBatch::load_unaligned(sum))
              .store_unaligned(sum);
        }
      }
    }
  }
}

void PatchGroup::add_weights(Plane& weights, std::span<const Index> patches) const {
  const Index side = side_, stride = image_stride_, width = round_up_to_lanes(side);
  const float* window = window_.data();
  for (const Index patch : patches) {
    float* out = weights.values.data() + patch;
    for (Index j = 0; j < side; j += kLanes) {
      for (Index i = 0; i < side; ++i) {
        float* sum = out + i * stride + j;
        (load_batch(window + i * width + j) + FloatBatch::load_unaligned(sum)).store_unaligned(sum);
      }
    }
  }
}

}  // namespace sparsetomo::imaging
