#include "sparse/patch_prior.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

/// out += weight U U^T in on every coded patch, with the patch held in registers. `out` starts
/// at pixel `out_begin`.
template <Index Side, Index RowCount, class Patches>
void add_codes(const PatchMixtureModel& groups, const Patches& patches, Index stride,
               Index slice_stride, const float* in, const float* weights, Index out_begin,
               float* out) {
  using Row = Eigen::Array<float, PatchMixtureModel::get_row_width(Side), 1>;
  const auto get_offset = [&](Index y) { return y / Side * slice_stride + y % Side * stride; };
  for (const auto& patch : patches) {
    std::array<Row, RowCount> values, code;
#pragma GCC unroll 25
    for (Index y = 0; y < RowCount; ++y) {
      values[y] = Row::Map(in + patch.corner + get_offset(y));
      code[y].setZero();
    }
    const float* atom = groups.get_atoms(patch.group);
    for (Index j = 0; j < groups.get_rank(); ++j, atom += RowCount * Row::SizeAtCompileTime) {
      Row products = Row::Zero();
#pragma GCC unroll 25
      for (Index y = 0; y < RowCount; ++y)
        products += values[y] * Row::Map(atom + y * Row::SizeAtCompileTime);
      const float coefficient = products.sum();
#pragma GCC unroll 25
      for (Index y = 0; y < RowCount; ++y)
        code[y] += coefficient * Row::Map(atom + y * Row::SizeAtCompileTime);
    }
#pragma GCC unroll 25
    for (Index y = 0; y < RowCount; ++y)
      Row::Map(out + (patch.corner - out_begin) + get_offset(y)) += weights[patch.corner] * code[y];
  }
}

template <Index Side = PatchMixtureModel::kMinSide, class... Arguments>
void add_codes_of_any_side(const PatchMixtureModel& groups, const Arguments&... arguments) {
  if constexpr (Side <= PatchMixtureModel::kMaxVolumeSide) {
    if (groups.get_side() == Side && groups.get_row_count() > Side)
      return add_codes<Side, Side * Side>(groups, arguments...);
  }
  if (groups.get_side() == Side) return add_codes<Side, Side>(groups, arguments...);
  if constexpr (Side < PatchMixtureModel::kMaxSide)
    add_codes_of_any_side<Side + 1>(groups, arguments...);
}

/// values[i] += values[i + step] + ... + values[i + (side - 1) step], for i below `count`.
void accumulate_along(float* values, Index count, Index side, Index step) {
  using Chunk = Eigen::Array<float, 32, 1>;
  Index i = 0;
  for (; i + Chunk::SizeAtCompileTime <= count; i += Chunk::SizeAtCompileTime) {
    Chunk sum = Chunk::Map(values + i);
    for (Index n = 1; n < side; ++n) sum += Chunk::Map(values + i + n * step);
    Chunk::Map(values + i) = sum;
  }
  for (; i < count; ++i) {
    for (Index n = 1; n < side; ++n) values[i] += values[i + n * step];
  }
}

/// A patch in a flattened image.
struct PatchExtent {
  Index side, stride, slice_stride;

  /// The offset from its first to its last pixel.
  Index get_last_offset() const { return (side - 1) * (1 + stride + slice_stride); }

  /// Replaces each of `count` values by the sum over the patch at that corner. It overwrites the
  /// get_last_offset() values after them too.
  void sum_patches(float* values, Index count) const {
    for (Index remaining = get_last_offset(); const Index step : {slice_stride, stride, Index(1)}) {
      remaining -= (side - 1) * step;
      if (step > 0) accumulate_along(values, count + remaining, side, step);
    }
  }

  /// The number of consecutive corners in one task.
  Index get_strip_length() const { return std::max<Index>(4096, 2 * get_last_offset()); }
};

}  // namespace

// Rows share one margin: the zeros that end a row also lie before the next. So do slices.
PatchPrior::PatchPrior(const PatchDictionary& dictionary, Index nz, Index ny, Index nx,
                       const Options& options)
    : options_(options),
      row_count_(std::max<Index>(nz, 1) * ny),
      ny_(ny),
      nx_(nx),
      margin_(dictionary.back().get_side() - 1),
      stride_(nx + margin_),
      slice_stride_(nz > 0 ? (ny + margin_) * stride_ : 0),
      size_(locate_row(row_count_ - 1) + margin_ * slice_stride_ + (margin_ + 1) * stride_ +
            PatchMixtureModel::get_row_width(margin_ + 1)) {
  for (const PatchMixtureModel& groups : dictionary) {
    layers_.push_back({&groups, 1.f / dictionary.size(), {}, {}});
  }
}

PatchPrior::Plane PatchPrior::pad_image(const Eigen::VectorXf& image) const {
  Plane plane = Plane::Zero(size_);
  for (Index y = 0; y < row_count_; ++y) {
    plane.segment(locate_row(y), nx_) = image.segment(y * nx_, nx_);
  }
  return plane;
}

Eigen::VectorXf PatchPrior::crop_plane(const Plane& plane) const {
  Eigen::VectorXf image(row_count_ * nx_);
  for (Index y = 0; y < row_count_; ++y) {
    image.segment(y * nx_, nx_) = plane.segment(locate_row(y), nx_);
  }
  return image;
}

PatchPrior::Plane PatchPrior::compute_box_sum(const Plane& plane, Index side,
                                              Index direction) const {
  const PatchExtent extent{side, stride_, slice_stride_};
  Plane padded = Plane::Zero(size_ + extent.get_last_offset());
  padded.segment(direction > 0 ? 0 : extent.get_last_offset(), size_) = plane;
  extent.sum_patches(padded.data(), size_);
  return padded.head(size_);
}

void PatchPrior::code_layer(Layer& layer, const std::vector<Plane>& planes,
                            float smoothing_epsilon) const {
  const Index side = layer.groups->get_side();
  const Index pixels = layer.groups->get_pixel_count();
  const Index count = std::ssize(planes);
  const float floor = pixels * smoothing_epsilon * smoothing_epsilon;
  std::vector<Plane> means;
  Plane energies = Plane::Zero(size_);
  for (const Plane& plane : planes) {
    means.push_back(compute_box_sum(plane, side, 1) / pixels);
    energies += compute_box_sum(plane.square(), side, 1) - pixels * means.back().square();
  }
  energies = energies.max(0.f) + floor;
  layer.weights = layer.weight / energies;

  // Patches that follow each other do not overlap, so their stores do not stall the next loads.
  std::vector<int> corners;
  const Index last = locate_row(row_count_ - 1) + nx_;
  const Index spacing = PatchMixtureModel::get_row_width(side);
  const float min_energy =
      2 * floor + options_.min_coded_variation * options_.min_coded_variation * pixels;
  const Index strip_length = PatchExtent{side, stride_, slice_stride_}.get_strip_length();
  for (Index begin = 0; begin < last; begin += strip_length) {
    const Index end = std::min(last, begin + strip_length);
    for (Index phase = 0; phase < spacing; ++phase) {
      for (Index corner = begin + phase; corner < end; corner += spacing) {
        if (energies[corner] > min_energy) corners.push_back(corner);
      }
    }
  }
  std::vector<Index> row_offsets;
  for (Index y = 0; y < layer.groups->get_row_count(); ++y)
    row_offsets.push_back(y / side * slice_stride_ + y % side * stride_);
  std::vector<GroupSearch::Match> matches(corners.size());
  const Index grain = std::min<Index>(1024, std::ssize(corners) / get_thread_count() + 1);
  parallel_ranges(std::ssize(corners), grain, [&](Index begin, Index end) {
    std::vector<float> signals((end - begin) * count * pixels), norms(end - begin);
    float* value = signals.data();
    for (Index i = begin; i < end; ++i) {
      norms[i - begin] = energies[corners[i]];
      for (Index c = 0; c < count; ++c) {
        const float mean = means[c][corners[i]];
        for (const Index offset : row_offsets) {
          for (Index x = 0; x < side; ++x) *value++ = planes[c][corners[i] + offset + x] - mean;
        }
      }
    }
    layer.groups->get_search().find_matches(signals.data(), norms, count, &matches[begin]);
  });

  layer.coded.clear();
  for (Index i = 0; i < std::ssize(corners); ++i) {
    if (!(matches[i].cost < energies[corners[i]])) continue;
    const float distance = matches[i].cost / layer.groups->get_component_penalty(matches[i].group);
    layer.weights[corners[i]] = layer.weight / std::max(distance, floor);
    layer.coded.push_back({corners[i], int(matches[i].group)});
  }
}

void PatchPrior::update_majorizer(const Eigen::VectorXcf& image, float smoothing_epsilon,
                                  bool complex) {
  complex_ = complex;
  std::vector<Plane> planes{pad_image(image.real())};
  if (complex) planes.push_back(pad_image(image.imag()));
  for (Layer& layer : layers_) code_layer(layer, planes, smoothing_epsilon);

  // Texture is what no group fits. The logarithm would gather it into blobs, so the more of it
  // there is, the more a plain quadratic takes over. That cut the error on generated tissue by 7 %.
  const auto per_pixel = [](const Layer& layer) {
    return layer.weight / layer.groups->get_pixel_count();
  };
  const float unfit =
      per_pixel(layers_.front()) / (options_.min_texture_residual * options_.min_texture_residual +
                                    smoothing_epsilon * smoothing_epsilon);
  const float texture = (layers_.front().weights < unfit).count() /
                        (options_.half_texture_fraction * row_count_ * nx_);
  const float blend = texture * texture / (1 + texture * texture);
  coverage_.setZero(size_);
  for (Layer& layer : layers_) {
    layer.weights =
        (1 - 0.9f * blend) * layer.weights + blend * options_.texture_weight * per_pixel(layer);
    coverage_ += compute_box_sum(layer.weights, layer.groups->get_side(), -1);
  }
}

// P = sum over patches of weight (I - 1 1^T / pixels - U U^T), with U = 0 for a flat patch.
Eigen::VectorXf PatchPrior::apply_to_plane(const Eigen::VectorXf& image) const {
  // One layer's patches with a corner in a range, and what they add from its first pixel on.
  struct Strip {
    const Layer* layer;
    PatchExtent extent;
    Index begin, end;
    Plane code{};
  };
  const Plane in = pad_image(image);
  const Index last = locate_row(row_count_ - 1) + nx_;
  std::vector<Strip> strips;
  for (const Layer& layer : layers_ | std::views::reverse) {
    const PatchExtent extent{layer.groups->get_side(), stride_, slice_stride_};
    for (Index begin = 0; begin < last; begin += extent.get_strip_length())
      strips.push_back({&layer, extent, begin, std::min(last, begin + extent.get_strip_length())});
  }
  const auto compute_code = [&](Strip& strip) {
    const Layer& layer = *strip.layer;
    const Index count = strip.end - strip.begin, last_offset = strip.extent.get_last_offset();
    Plane& code = strip.code;
    code.resize(count + 2 * last_offset + PatchMixtureModel::get_row_width(strip.extent.side));
    code.head(last_offset).setZero();
    code.segment(last_offset, count + last_offset) = in.segment(strip.begin, count + last_offset);
    strip.extent.sum_patches(&code[last_offset], count);
    code.segment(last_offset, count) *=
        layer.weights.segment(strip.begin, count) * (1.f / layer.groups->get_pixel_count());
    code.tail(code.size() - last_offset - count).setZero();
    strip.extent.sum_patches(code.data(), count + last_offset);
    const auto find_patch = [&](Index corner) {
      return std::ranges::partition_point(
          layer.coded, [&](const CodedPatch& patch) { return patch.corner < corner; });
    };
    add_codes_of_any_side(*layer.groups, std::span(find_patch(strip.begin), find_patch(strip.end)),
                          stride_, slice_stride_, in.data(), layer.weights.data(), strip.begin,
                          code.data());
  };
  constexpr Index kMinParallelSize = 3000;
  parallel_ranges(std::ssize(strips), size_ < kMinParallelSize ? strips.size() : 1,
                  [&](Index begin, Index end) {
                    std::ranges::for_each(std::span(strips).subspan(begin, end - begin),
                                          compute_code);
                  });
  Plane out = coverage_ * in;
  for (const Strip& strip : strips) {
    const Index length = strip.end - strip.begin + strip.extent.get_last_offset();
    out.segment(strip.begin, length) -= strip.code.head(length);
  }
  return crop_plane(out);
}

Eigen::VectorXcf PatchPrior::apply(const Eigen::VectorXcf& image) const {
  Eigen::VectorXcf result = apply_to_plane(image.real()).cast<std::complex<float>>();
  if (complex_) result.imag() = apply_to_plane(image.imag());
  return result;
}

Eigen::VectorXf PatchPrior::get_diagonal() const { return crop_plane(coverage_); }

}  // namespace sparsetomo
