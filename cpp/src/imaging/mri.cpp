// Coil c sees x_c = S_c m. The smooth maps S_c, with sum |S_c|^2 = 1, are re-estimated in every
// iteration from the blurred coil images. They absorb the slowly varying phase too, so m is nearly
// real, and the prior fills unsampled k-space from its mirror image as well as from other coils.
#include <algorithm>
#include <numbers>
#include POCKETFFT_HEADER

#include "imaging/group_prior.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo::imaging {
namespace {

using ComplexFloat = std::complex<float>;
using ComplexPlane = Matrix<ComplexFloat>;

// Found on generated heads with smooth and rough phase, 0.2 to 2 % noise, and Poisson-disc or line
// sampling. Thresholds are fractions of the peak of the zero-filled image.
// Several coils fit the data loosely (see kDualDecayManyCoils), and so converge more slowly.
constexpr int kIterationsOneCoil = 36, kIterationsManyCoils = 64;
constexpr double kFirstThreshold = 0.2, kMinThreshold = 0.003, kThresholdPerNoise = 1.2;
// Large patches cost less per pixel and remove the coarse aliasing; small ones keep the detail.
constexpr int kFirstPatchSide = 10, kLastPatchSide = 5;
// The blur of the maps falls from this fraction of the field of view to this many pixels.
constexpr double kFirstBlur = 1.0 / 16, kLastBlur = 2;
// Pixels below the threshold lose up to this fraction. An empty background constrains the lowest
// frequencies where the centre of k-space has gaps.
constexpr float kBackgroundShrinkage = 0.2F;
// The fraction of u kept between iterations. Below 1 the data are fitted only loosely, which
// several coils need: no image explains all their noise, and trying to amplifies it.
constexpr float kDualDecayOneCoil = 0.9F, kDualDecayManyCoils = 0.65F;

template <class T>
void apply_fft(Matrix<std::complex<T>>& field, bool forward) {
  const pocketfft::shape_t shape = {size_t(field.rows), size_t(field.cols)};
  const Index size = sizeof(field.values[0]);
  const pocketfft::stride_t strides = {field.cols * size, size};
  pocketfft::c2c(shape, strides, strides, {0, 1}, forward, field.values.data(), field.values.data(),
                 T(1 / std::sqrt(1.0 * field.values.size())));
}

/// The field moved cyclically by (row_shift, col_shift), each no more than its size.
template <class To, class From>
Matrix<To> shift_cyclically(const Matrix<From>& field, Index row_shift, Index col_shift,
                            double scale = 1) {
  Matrix<To> result(field.rows, field.cols);
  for (Index y = 0; y < field.rows; ++y) {
    for (Index x = 0; x < field.cols; ++x) {
      result((y + row_shift + field.rows) % field.rows, (x + col_shift + field.cols) % field.cols) =
          To(Complex(field(y, x)) * scale);
    }
  }
  return result;
}

/// Cycles per pixel at this index of an uncentred transform.
double get_frequency(Index index, Index size) { return 1.0 * std::min(index, size - index) / size; }

/// The measured samples, with the zero frequency first and a peak of 1 in the zero-filled image.
/// Their phases are rotated so that a plain inverse transform gives a centred image.
class KspaceSamples {
 public:
  explicit KspaceSamples(const Channels<Complex>& kspace)
      : rows_(kspace[0].rows), cols_(kspace[0].cols) {
    double largest = 0;
    for (const auto& coil : kspace) {
      for (const Complex value : coil.values) {
        require(std::abs(value) < 1e150,
                "kspace has NaN or infinite values, or magnitudes of 1e150 or more");
        largest = std::max(largest, std::abs(value));
      }
    }
    require(largest > 1e-150, "kspace is zero everywhere, so nothing was sampled");
    std::vector<bool> sampled(rows_ * cols_);
    std::vector<float> power(rows_ * cols_);
    for (const auto& coil : kspace) {
      throw_if_cancelled();
      ComplexPlane field =
          shift_cyclically<ComplexFloat>(coil, -(rows_ / 2), -(cols_ / 2), 1 / largest);
      for (size_t i = 0; i < power.size(); ++i) sampled[i] = sampled[i] || field.values[i] != 0.0F;
      apply_fft(field, false);
      for (size_t i = 0; i < power.size(); ++i) power[i] += std::norm(field.values[i]);
      values.push_back(std::move(field));
    }
    const double peak = std::sqrt(std::ranges::max(power));
    unit = largest * peak;
    for (ComplexPlane& field : values) {
      throw_if_cancelled();
      field = shift_cyclically<ComplexFloat>(field, rows_ / 2, cols_ / 2, 1 / peak);
      apply_fft(field, true);
    }
    for (Index i = 0; i < rows_ * cols_; ++i) {
      if (sampled[i]) indices.push_back(i);
    }
  }

  /// The deviation of a real or imaginary part, from the outermost tenth of the samples.
  double estimate_noise() const {
    std::vector<Index> outer = indices;
    const auto end = outer.begin() + (outer.size() + 9) / 10;
    std::ranges::nth_element(outer, end - 1, std::greater(), [&](Index i) {
      return std::pow(get_frequency(i / cols_, rows_), 2) +
             std::pow(get_frequency(i % cols_, cols_), 2);
    });
    std::vector<float> powers;
    for (const ComplexPlane& coil : values) {
      for (auto i = outer.begin(); i != end; ++i) powers.push_back(std::norm(coil.values[*i]));
    }
    const auto median = powers.begin() + powers.size() / 2;
    std::ranges::nth_element(powers, median);
    return std::sqrt(*median / std::log(4.0));
  }

  std::vector<ComplexPlane> values;
  std::vector<Index> indices;
  /// The factor that converts these values to the caller's units.
  double unit;

 private:
  Index rows_, cols_;
};

/// One coil's state in the splitting  z = prior(x + u),  x = project(z - u),  u = decay (u + x -
/// z).
struct Coil {
  ComplexPlane x, u, map;

  /// Sets x to `image` with the measured samples restored, and the map to x blurred.
  void project_on_samples(ComplexPlane image, const ComplexPlane& measured,
                          const std::vector<Index>& indices, double blur) {
    apply_fft(image, true);
    for (const Index i : indices) image.values[i] = measured.values[i];
    const auto evaluate_gaussian = [&](Index index, Index size) {
      const double exponent = 2 * std::pow(std::numbers::pi * blur * get_frequency(index, size), 2);
      return exponent > 20 ? 0.0F : static_cast<float>(std::exp(-exponent));
    };
    std::vector<float> column_gains(image.cols);
    for (Index i = 0; i < image.cols; ++i) column_gains[i] = evaluate_gaussian(i, image.cols);
    map = image;
    for (Index y = 0; y < image.rows; ++y) {
      const float row_gain = evaluate_gaussian(y, image.rows);
      for (Index i = 0; i < image.cols; ++i) map(y, i) *= row_gain * column_gains[i];
    }
    x = std::move(image);
    apply_fft(x, false);
    apply_fft(map, false);
  }
};

/// Normalises the maps, and gives the prior's estimate of m from x + u.
ComplexPlane estimate_object(std::vector<Coil>& coils, const ShrinkageOptions& options) {
  const Plane zero_plane(coils[0].x.rows, coils[0].x.cols);
  Planes parts(2, zero_plane);
  parallel_ranges(std::ssize(zero_plane.values), 4096, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      float power = 1e-30F;
      for (const Coil& coil : coils) power += std::norm(coil.map.values[i]);
      const float scale = 1 / std::sqrt(power);
      ComplexFloat x = 0, u = 0;
      for (Coil& coil : coils) {
        const ComplexFloat weight = std::conj(coil.map.values[i] *= scale);
        x += weight * coil.x.values[i];
        u += weight * coil.u.values[i];
      }
      parts[0].values[i] = (x + u).real();
      parts[1].values[i] = (x + u).imag();
    }
  });
  shrink_groups(parts, {parts[0]}, options);
  ComplexPlane object(zero_plane.rows, zero_plane.cols);
  for (size_t i = 0; i < object.values.size(); ++i) {
    const ComplexFloat value(parts[0].values[i], parts[1].values[i]);
    object.values[i] = value * (1 - kBackgroundShrinkage /
                                        (1 + std::norm(value) / (options.noise * options.noise)));
  }
  return object;
}

/// The root of the sum of squares, with the phase of the coils summed as they add up at the
/// strongest sample. One coil is returned as it is.
Matrix<Complex> combine_coils(const std::vector<Coil>& coils, const KspaceSamples& samples) {
  const Index strongest = std::ranges::max(samples.indices, {}, [&](Index i) {
    float power = 0;
    for (const ComplexPlane& coil : samples.values) power += std::norm(coil.values[i]);
    return power;
  });
  const ComplexFloat phase_factor = std::polar(1.0F, std::arg(samples.values[0].values[strongest]));
  Matrix<Complex> image(coils[0].x.rows, coils[0].x.cols);
  for (size_t i = 0; i < image.values.size(); ++i) {
    double power = 0;
    ComplexFloat sum = 0;
    for (size_t c = 0; c < coils.size(); ++c) {
      power += std::norm(coils[c].x.values[i]);
      sum += std::conj(samples.values[c].values[strongest]) * coils[c].x.values[i];
    }
    image.values[i] =
        std::polar<double>(std::sqrt(power) * samples.unit, std::arg(sum * phase_factor));
  }
  return image;
}

}  // namespace

Matrix<Complex> mri(const Channels<Complex>& kspace, const Hooks& hooks) {
  const RunScope scope(hooks);
  check_channels(kspace, "kspace", kMaxCoils);
  const KspaceSamples samples(kspace);
  const ComplexPlane zero(kspace[0].rows, kspace[0].cols);
  const double first_blur = std::max(kLastBlur, kFirstBlur * std::max(zero.rows, zero.cols));
  std::vector<Coil> coils(kspace.size(), {zero, zero, zero});
  parallel_for(std::ssize(coils), [&](Index c) {
    coils[c].project_on_samples(zero, samples.values[c], samples.indices, first_blur);
  });

  const double last_threshold =
      std::clamp(kThresholdPerNoise * samples.estimate_noise(), kMinThreshold, kFirstThreshold);
  const float dual_decay = coils.size() == 1 ? kDualDecayOneCoil : kDualDecayManyCoils;
  const int iteration_count = coils.size() == 1 ? kIterationsOneCoil : kIterationsManyCoils;
  const bool is_fully_sampled = samples.indices.size() == zero.values.size();
  for (int iteration = 0; iteration < iteration_count && !is_fully_sampled; ++iteration) {
    const float threshold =
        interpolate_geometrically(kFirstThreshold, last_threshold, iteration, iteration_count);
    const int side = static_cast<int>(std::lround(
        std::lerp(kFirstPatchSide, kLastPatchSide, iteration / (iteration_count - 1.0))));
    const ComplexPlane object = estimate_object(
        coils, {.side = side, .noise = threshold, .iteration = iteration, .joint = false});
    parallel_for(std::ssize(coils), [&](Index c) {
      Coil& coil = coils[c];
      for (size_t i = 0; i < object.values.size(); ++i) {
        coil.u.values[i] = coil.map.values[i] * object.values[i] - coil.u.values[i];
      }
      // u now holds z - u, so x minus this is u + x - z.
      coil.project_on_samples(
          coil.u, samples.values[c], samples.indices,
          interpolate_geometrically(first_blur, kLastBlur, iteration, iteration_count));
      for (size_t i = 0; i < object.values.size(); ++i) {
        coil.u.values[i] = dual_decay * (coil.x.values[i] - coil.u.values[i]);
      }
    });
    report_progress("MRI", iteration + 1, iteration_count);
  }
  return combine_coils(coils, samples);
}

}  // namespace sparsetomo::imaging
