// Inpainting and super-resolution. They differ only in the projection on their data.
#include <algorithm>
#include <array>
#include <functional>

#include "imaging/group_prior.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo::imaging {
namespace {

using Mask = Matrix<std::uint8_t>;

/// The threshold falls geometrically, and is in standard deviations of the data.
struct ThresholdSchedule {
  int iteration_count;
  double first_threshold, last_threshold;
};

// Tuned on crops of scikit-image's coffee, rocket, chelsea and text.
constexpr ThresholdSchedule kInpaintingSchedule{45, 0.9, 0.08};
constexpr ThresholdSchedule kSuperResolutionSchedule{36, 1, 0.1};
constexpr std::array kDownsamplingRatios = {0.5, 0.75, 0.625};

/// Maps the data to unit deviation and, channel by channel, zero mean.
class Normalization {
 public:
  /// `known(channel, pixel)` selects the values to include.
  Normalization(const Channels<double>& image, const std::function<bool(size_t, size_t)>& known) {
    // The wide type keeps squares finite at any scale.
    long double variance = 0;
    for (size_t c = 0; c < image.size(); ++c) {
      long double count = 0, mean = 0, squares = 0;
      for (size_t i = 0; i < image[c].values.size(); ++i) {
        if (!known(c, i)) continue;
        const double value = image[c].values[i];
        require(std::abs(value) < 1e150,
                "image has NaN or infinite values, or magnitudes of 1e150 or more");
        const long double step = value - mean;
        mean += step / ++count;
        squares += step * (value - mean);
        range_.lowest = std::min(range_.lowest, value);
        range_.highest = std::max(range_.highest, value);
      }
      require(count > 0, "known must be true for at least one pixel of every channel");
      means_.push_back(static_cast<double>(mean));
      variance += squares / count / image.size();
    }
    deviation_ = std::max(static_cast<double>(std::sqrt(variance)), 1e-300);
  }

  float normalize_value(double value, size_t channel) const {
    return static_cast<float>(std::clamp((value - means_[channel]) / deviation_, -1e30, 1e30));
  }
  double denormalize_value(float value, size_t channel) const {
    return value * deviation_ + means_[channel];
  }
  Bounds get_range() const { return range_; }

 private:
  std::vector<double> means_;
  double deviation_;
  Bounds range_ = {Bounds().highest, Bounds().lowest};
};

/// Douglas-Rachford splitting between the prior and the data, under a decreasing threshold:
///   z = shrink(x + u),  x = project(z - u),  u += x - z.
void run_douglas_rachford(Planes& x, const std::function<void(Plane&, size_t)>& project,
                          std::array<int, 3> sides, std::string_view stage,
                          ThresholdSchedule schedule) {
  const auto [iteration_count, first_threshold, last_threshold] = schedule;
  Planes u(x.size(), Plane(x[0].rows, x[0].cols)), z = x;
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    shrink_groups(z, x,
                  {.side = sides[iteration % 3],
                   .noise = interpolate_geometrically(first_threshold, last_threshold, iteration,
                                                      iteration_count),
                   .iteration = iteration,
                   .downsampling_ratio = kDownsamplingRatios[iteration / 3 % 3]});
    parallel_for(std::ssize(x), [&](Index c) {
      auto &xs = x[c].values, &us = u[c].values, &zs = z[c].values;
      for (size_t i = 0; i < xs.size(); ++i) xs[i] = zs[i] - us[i];
      project(x[c], c);
      for (size_t i = 0; i < xs.size(); ++i) {
        us[i] += xs[i] - zs[i];
        zs[i] = xs[i] + us[i];
      }
    });
    report_progress(stage, iteration + 1, iteration_count);
  }
}

/// Smooths `image` while `project` enforces the data.
void smooth_with_constraint(Plane& image, const std::function<void(Plane&)>& project) {
  for (int sweep = 0; sweep < 6; ++sweep) {
    throw_if_cancelled();
    const Plane previous = image;
    for (Index y = 0; y < previous.rows; ++y) {
      const Index up = std::max<Index>(y - 1, 0), down = std::min(y + 1, previous.rows - 1);
      for (Index x = 0; x < previous.cols; ++x) {
        const Index left = std::max<Index>(x - 1, 0), right = std::min(x + 1, previous.cols - 1);
        image(y, x) = (previous(y, x) + previous(up, x) + previous(down, x) + previous(y, left) +
                       previous(y, right)) /
                      5;
      }
    }
    project(image);
  }
}

void project_on_known_pixels(const Plane& data, const Mask& known, Plane& image) {
  for (size_t i = 0; i < image.values.size(); ++i) {
    image.values[i] = known.values[i] ? data.values[i] : image.values[i];
  }
}

/// The side of the largest square that has no known pixel.
Index find_max_hole_side(const Mask& known) {
  // The largest such square that ends at each pixel of this row, and of the one above.
  std::vector<Index> sides(known.cols + 1), above = sides;
  Index max_hole_side = 0;
  for (Index y = 0; y < known.rows; ++y) {
    std::swap(sides, above);
    for (Index x = 0; x < known.cols; ++x) {
      sides[x + 1] = known(y, x) ? 0 : 1 + std::min({sides[x], above[x], above[x + 1]});
      max_hole_side = std::max(max_hole_side, sides[x + 1]);
    }
  }
  return max_hole_side;
}

/// A smooth fill of holes of any size, from the same fill at half the resolution.
Plane fill_holes_coarse_to_fine(const Plane& data, const Mask& known) {
  if (std::ranges::count(known.values, 0) == 0) return data;
  Plane half((data.rows + 1) / 2, (data.cols + 1) / 2), image = data;
  Mask counts(half.rows, half.cols);
  for (Index y = 0; y < data.rows; ++y) {
    for (Index x = 0; x < data.cols; ++x) {
      float& mean = half(y / 2, x / 2);
      if (known(y, x)) mean += (data(y, x) - mean) / ++counts(y / 2, x / 2);
    }
  }
  half = fill_holes_coarse_to_fine(half, counts);
  for (Index y = 0; y < data.rows; ++y) {
    for (Index x = 0; x < data.cols; ++x)
      image(y, x) = known(y, x) ? data(y, x) : half(y / 2, x / 2);
  }
  smooth_with_constraint(image,
                         [&](Plane& estimate) { project_on_known_pixels(data, known, estimate); });
  return image;
}

/// Calls visit(pixel) on the block of `image` that pixel (y, x) of the input corresponds to.
template <class T, class Visit>
void visit_block(Matrix<T>& image, Index factor, Index y, Index x, Visit visit) {
  for (Index i = 0; i < factor; ++i) {
    for (Index j = 0; j < factor; ++j) visit(image(y * factor + i, x * factor + j));
  }
}

/// Gives each block its mean, then lowers its contrast until it is within the bounds.
template <class T>
void project_on_block_means(const Matrix<T>& means, T lowest, T highest, Matrix<T>& image) {
  const Index factor = image.rows / means.rows;
  for (Index y = 0; y < means.rows; ++y) {
    for (Index x = 0; x < means.cols; ++x) {
      T sum = 0, minimum = highest, maximum = lowest, contrast = 1;
      visit_block(image, factor, y, x, [&](T& pixel) {
        pixel = std::clamp(pixel, lowest, highest);
        sum += pixel;
        minimum = std::min(minimum, pixel);
        maximum = std::max(maximum, pixel);
      });
      const T current_mean = sum / (factor * factor), target_mean = means(y, x);
      if (current_mean - minimum > target_mean - lowest)
        contrast = (target_mean - lowest) / (current_mean - minimum);
      if ((maximum - current_mean) * contrast > highest - target_mean)
        contrast = (highest - target_mean) / (maximum - current_mean);
      visit_block(image, factor, y, x, [&](T& pixel) {
        pixel = std::clamp(target_mean + contrast * (pixel - current_mean), lowest, highest);
      });
    }
  }
}

}  // namespace

Channels<double> inpaint(const Channels<double>& image, const Channels<std::uint8_t>& known,
                         const Hooks& hooks) {
  const RunScope scope(hooks);
  check_channels(image, "image", kMaxChannels);
  check_channels(known, "known", kMaxChannels);
  require(known[0].rows == image[0].rows && known[0].cols == image[0].cols &&
              (known.size() == 1 || known.size() == image.size()),
          "known must have the shape of image, or of one of its channels");
  const auto get_mask = [&](size_t c) -> const Mask& { return known[c % known.size()]; };
  const Normalization normalization(image,
                                    [&](size_t c, size_t i) { return get_mask(c).values[i] != 0; });
  if (std::ranges::all_of(known, [](auto& m) { return std::ranges::count(m.values, 0) == 0; })) {
    return image;
  }

  Planes data(image.size(), Plane(image[0].rows, image[0].cols)), estimate;
  for (size_t c = 0; c < image.size(); ++c) {
    for (size_t i = 0; i < data[c].values.size(); ++i) {
      if (get_mask(c).values[i])
        data[c].values[i] = normalization.normalize_value(image[c].values[i], c);
    }
    estimate.push_back(fill_holes_coarse_to_fine(data[c], get_mask(c)));
  }
  const auto project = [&](Plane& plane, size_t c) {
    project_on_known_pixels(data[c], get_mask(c), plane);
  };
  // Patches that fit inside a hole reproduce its smooth fill, so larger ones are applied first.
  // A narrow hole, as random sampling produces, needs only a few iterations with them.
  Index max_hole_side = 0;
  for (const Mask& channel : known)
    max_hole_side = std::max(max_hole_side, find_max_hole_side(channel));
  if (max_hole_side >= 7) {
    ThresholdSchedule schedule = kInpaintingSchedule;
    schedule.iteration_count = std::min<Index>(schedule.iteration_count, 7 * (max_hole_side - 6));
    run_douglas_rachford(estimate, project, {16, 20, 24}, "bridging holes", schedule);
  }
  run_douglas_rachford(estimate, project, {6, 8, 10}, "inpainting", kInpaintingSchedule);

  Channels<double> result = image;
  for (size_t c = 0; c < image.size(); ++c) {
    for (size_t i = 0; i < data[c].values.size(); ++i) {
      if (get_mask(c).values[i]) continue;
      result[c].values[i] =
          std::clamp(normalization.denormalize_value(estimate[c].values[i], c),
                     normalization.get_range().lowest, normalization.get_range().highest);
    }
  }
  return result;
}

Channels<double> superresolve(const Channels<double>& image, Index factor, Bounds bounds,
                              const Hooks& hooks) {
  const RunScope scope(hooks);
  require(factor >= 2 && factor <= 4, "factor must be 2, 3 or 4, not ", factor);
  check_channels(image, "image", kMaxChannels, factor);
  const Normalization normalization(image, [](size_t, size_t) { return true; });
  require(bounds.lowest <= normalization.get_range().lowest &&
              normalization.get_range().highest <= bounds.highest,
          "bounds must hold the values of image, which run from ", normalization.get_range().lowest,
          " to ", normalization.get_range().highest);

  const Index rows = image[0].rows, cols = image[0].cols;
  Planes means(image.size(), Plane(rows, cols));
  Planes estimate(image.size(), Plane(rows * factor, cols * factor));
  const auto project = [&](Plane& plane, size_t c) {
    project_on_block_means(means[c], normalization.normalize_value(bounds.lowest, c),
                           normalization.normalize_value(bounds.highest, c), plane);
  };
  for (size_t c = 0; c < image.size(); ++c) {
    std::ranges::transform(image[c].values, means[c].values.begin(),
                           [&](double value) { return normalization.normalize_value(value, c); });
    project(estimate[c], c);
    smooth_with_constraint(estimate[c], [&](Plane& plane) { project(plane, c); });
  }
  const int side = static_cast<int>(2 * factor + 1);
  run_douglas_rachford(estimate, project, {side + 1, side, side + 1}, "super-resolution",
                       kSuperResolutionSchedule);

  Channels<double> result(image.size(), Matrix<double>(rows * factor, cols * factor));
  for (size_t c = 0; c < image.size(); ++c) {
    std::ranges::transform(estimate[c].values, result[c].values.begin(),
                           [&](float value) { return normalization.denormalize_value(value, c); });
    project_on_block_means(image[c], bounds.lowest, bounds.highest, result[c]);
  }
  return result;
}

}  // namespace sparsetomo::imaging
