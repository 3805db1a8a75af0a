#include "imaging/group_prior.hpp"

#include <algorithm>
#include <array>

#include "imaging/block_matching.hpp"
#include "imaging/patch_group.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo::imaging {
namespace {

// A task is a tile of reference patches, so large that tiles of one color of a 2 x 2 pattern never
// write to the same pixel.
constexpr Index kMinTileHeight = 2 * kSearchRadius;
constexpr Index kMinTileWidth = kMinTileHeight + kRowOverrun;

Index mirror_index(Index index, Index size) {
  const Index folded = (index % (2 * size) + 2 * size) % (2 * size);
  return std::min(folded, 2 * size - 1 - folded);
}

/// Calls visit(source index, weight) for the pixels of `source_count` that lie in the interval
/// `index` of `count` equal ones.
template <class Visit>
void visit_interval(Index index, Index count, Index source_count, Visit visit) {
  const double step = static_cast<double>(source_count) / count;
  const double begin = index * step, end = (index + 1) * step;
  for (Index i = static_cast<Index>(begin); i < end && i < source_count; ++i) {
    visit(i, static_cast<float>((std::min(i + 1.0, end) - std::max(1.0 * i, begin)) / step));
  }
}

/// The means of `image` over rows x cols equal rectangles.
Plane downsample_image(const Plane& image, Index rows, Index cols) {
  struct Tap {
    Index source, target;
    float weight;
  };
  std::vector<Tap> taps;
  for (Index x = 0; x < cols; ++x) {
    visit_interval(x, cols, image.cols,
                   [&](Index i, float weight) { taps.push_back({i, x, weight}); });
  }
  Plane result(rows, cols);
  parallel_ranges(rows, 1 + (1 << 16) / cols, [&](Index begin, Index end) {
    std::vector<float> row(image.cols);
    for (Index y = begin; y < end; ++y) {
      std::ranges::fill(row, 0.0F);
      visit_interval(y, rows, image.rows, [&](Index i, float weight) {
        for (Index x = 0; x < image.cols; ++x) row[x] += weight * image(i, x);
      });
      for (const Tap& tap : taps) result(y, tap.target) += tap.weight * row[tap.source];
    }
  });
  return result;
}

/// Writes `image` with a mirrored margin into the rows of `padded` from `top`.
void copy_with_margin(const Plane& image, Index margin, Index top, Plane& padded) {
  std::vector<Index> left(margin), right(margin);
  for (Index x = 0; x < margin; ++x) {
    left[x] = mirror_index(-1 - x, image.cols);
    right[x] = mirror_index(image.cols + x, image.cols);
  }
  for (Index y = 0; y < image.rows + 2 * margin; ++y) {
    if (y % 256 == 255) throw_if_cancelled();
    const float* source = &image(mirror_index(y - margin, image.rows), 0);
    float* target = &padded(top + y, margin);
    std::copy_n(source, image.cols, target);
    for (Index x = 0; x < margin; ++x) {
      target[-1 - x] = source[left[x]];
      target[image.cols + x] = source[right[x]];
    }
  }
}

/// One iteration. Each padded image has the downsampled guide below it, also with a margin.
class GroupShrinker {
 public:
  GroupShrinker(const Planes& image, const Planes& guide, const ShrinkageOptions& options)
      : options_(options),
        rows_(image[0].rows),
        cols_(image[0].cols),
        margin_(kSearchRadius + 2 * options.side),
        stride_(cols_ + 2 * margin_),
        downsampled_top_(rows_ + 2 * margin_),
        downsampled_rows_(static_cast<Index>(std::ceil(rows_ * options.downsampling_ratio))),
        downsampled_cols_(static_cast<Index>(std::ceil(cols_ * options.downsampling_ratio))),
        image_patch_count_(options.downsampling_ratio > 0 ? kGroupSize / 2 : kGroupSize),
        padded_images_(image.size()),
        residuals_(image.size(), Plane(downsampled_top_, stride_)),
        weights_(downsampled_top_, stride_) {
    const Index height =
        downsampled_top_ + (options.downsampling_ratio > 0 ? downsampled_rows_ + 2 * margin_ : 0);
    for (size_t c = 0; c < image.size(); ++c) {
      padded_images_[c] = Plane(height, stride_);
      copy_with_margin(image[c], margin_, 0, padded_images_[c]);
      if (options.downsampling_ratio == 0) continue;
      copy_with_margin(downsample_image(guide[c], downsampled_rows_, downsampled_cols_), margin_,
                       downsampled_top_, padded_images_[c]);
    }
    Plane guide_sum = guide[0], padded_guide = padded_images_[0];
    for (size_t c = 1; c < guide.size(); ++c) {
      for (size_t i = 0; i < guide_sum.values.size(); ++i)
        guide_sum.values[i] += guide[c].values[i];
      for (size_t i = downsampled_top_ * stride_; i < padded_guide.values.size(); ++i) {
        padded_guide.values[i] += padded_images_[c].values[i];
      }
    }
    copy_with_margin(guide_sum, margin_, 0, padded_guide);
    matcher_ = BlockMatcher(padded_guide, options.side);
  }

  void code_all_groups() {
    const Index side = options_.side;
    const Index height = (kMinTileHeight + side - 1) / side * side;
    const Index width = (kMinTileWidth + side - 1) / side * side;
    // The shifts follow the R2 sequence, which covers a square evenly.
    const Index top = -static_cast<Index>(std::fmod(options_.iteration * 0.7548777, 1) * side);
    const Index left = -static_cast<Index>(std::fmod(options_.iteration * 0.5698403, 1) * side);
    std::vector<PatchGroup> groups(get_thread_count(),
                                   {options_.side, get_group_channel_count(), stride_});
    for (const Index color : {0, 1, 2, 3}) {
      const Index first_y = top + color / 2 * height, first_x = left + color % 2 * width;
      const Index tile_rows = (rows_ - first_y + 2 * height - 1) / (2 * height);
      const Index tile_cols = (cols_ - first_x + 2 * width - 1) / (2 * width);
      parallel_for(tile_rows * tile_cols, [&](Index task) {
        const Index y0 = first_y + task / tile_cols * 2 * height;
        const Index x0 = first_x + task % tile_cols * 2 * width;
        PatchGroup& group = groups[groups.size() > 1 ? get_thread_index() : 0];
        for (Index y = y0; y < std::min(y0 + height, rows_); y += side) {
          for (Index x = x0; x < std::min(x0 + width, cols_); x += side) code_group(y, x, group);
        }
      });
    }
  }

  void subtract_residuals(Planes& image) const {
    for (size_t c = 0; c < image.size(); ++c) {
      throw_if_cancelled();
      for (Index y = 0; y < rows_; ++y) {
        const float* residual = &residuals_[c](y + margin_, margin_);
        const float* weight = &weights_(y + margin_, margin_);
        for (Index x = 0; x < cols_; ++x) image[c](y, x) -= residual[x] / (weight[x] + 1e-12F);
      }
    }
  }

 private:
  Index get_pixel_index(Index y, Index x) const { return (y + margin_) * stride_ + x + margin_; }

  Index get_group_channel_count() const { return options_.joint ? std::ssize(padded_images_) : 1; }

  void code_group(Index y, Index x, PatchGroup& group) {
    const int side = options_.side;
    std::array<Index, kGroupSize> patches;
    const std::span image_patches = std::span(patches).first(image_patch_count_);
    matcher_.find_similar_patches<kSearchRadius>(get_pixel_index(y, x), get_pixel_index(y, x),
                                                 image_patches);
    if (image_patch_count_ < kGroupSize) {
      // Half the radius covers about the same part of the scene in the downsampled guide.
      const Index center =
          get_pixel_index(downsampled_top_ + (y + side / 2) * downsampled_rows_ / rows_ - side / 2,
                          (x + side / 2) * downsampled_cols_ / cols_ - side / 2);
      matcher_.find_similar_patches<kSearchRadius / 2>(
          get_pixel_index(y, x), center, std::span(patches).subspan(image_patch_count_));
    }
    for (size_t c = 0; c < padded_images_.size(); c += get_group_channel_count()) {
      group.load_patches(&padded_images_[c], patches);
      group.compute_residuals(options_.noise, image_patch_count_);
      group.add_residuals(&residuals_[c], image_patches);
    }
    group.add_weights(weights_, image_patches);
  }

  ShrinkageOptions options_;
  Index rows_, cols_, margin_, stride_, downsampled_top_, downsampled_rows_, downsampled_cols_;
  /// How many patches of a group come from the image itself.
  int image_patch_count_;
  Planes padded_images_, residuals_;
  Plane weights_;
  BlockMatcher matcher_;
};

}  // namespace

void shrink_groups(Planes& image, const Planes& guide, const ShrinkageOptions& options) {
  GroupShrinker shrinker(image, guide, options);
  shrinker.code_all_groups();
  shrinker.subtract_residuals(image);
}

}  // namespace sparsetomo::imaging
