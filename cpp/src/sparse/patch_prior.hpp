// The penalty  sum over overlapping patches z of  log min(|z|^2 + f, component penalty (distance(z)
// + f)), where z has its mean removed, distance is from its best group, and f is a floor. The
// logarithm makes it blind to scale, so faint objects get edges as sharp as strong ones do.
#pragma once

#include "sparse/patch_dictionary.hpp"

namespace sparsetomo {

/// The quadratic x^T P x / 2 that majorizes the penalty at the image last coded.
/// Images are in row order and zero beyond their borders. Their real and imaginary parts are
/// coded together, so the two share their edges.
class PatchPrior {
 public:
  struct Options {
    /// Patches that vary less than this per pixel, in an image of peak 1, are left flat.
    float min_coded_variation;
    /// A patch is texture if its best group misses more than this per pixel.
    float min_texture_residual;
    /// At this fraction of textured patches, a quadratic penalty takes half of the weight.
    float half_texture_fraction;
    float texture_weight;
  };

  /// `nz` is 0 for a 2-D image.
  PatchPrior(const PatchDictionary& dictionary, Index nz, Index ny, Index nx,
             const Options& options);

  /// Chooses each patch's group and weight. Variations under `smoothing_epsilon` per pixel count as
  /// flat.
  void update_majorizer(const Eigen::VectorXcf& image, float smoothing_epsilon, bool complex);

  /// P image.
  Eigen::VectorXcf apply(const Eigen::VectorXcf& image) const;
  /// About the diagonal of P.
  Eigen::VectorXf get_diagonal() const;

 private:
  /// An image inside a margin of zeros, flattened, so that a shift is an offset.
  using Plane = Eigen::ArrayXf;

  struct CodedPatch {
    int corner;
    int group;
  };
  struct Layer {
    const PatchMixtureModel* groups;
    float weight;
    Plane weights;  // by the patch's top-left corner
    std::vector<CodedPatch> coded;
  };

  /// The index in a Plane at which a row of the image begins.
  Index locate_row(Index row) const {
    return (row / ny_ + margin_) * slice_stride_ + (row % ny_ + margin_) * stride_ + margin_;
  }
  Plane pad_image(const Eigen::VectorXf& image) const;
  Eigen::VectorXf crop_plane(const Plane& plane) const;
  /// The sum over the patch at each corner or, with direction -1, over the patches on each pixel.
  Plane compute_box_sum(const Plane& plane, Index side, Index direction) const;
  void code_layer(Layer& layer, const std::vector<Plane>& planes, float smoothing_epsilon) const;
  Eigen::VectorXf apply_to_plane(const Eigen::VectorXf& image) const;

  Options options_;
  Index row_count_, ny_, nx_, margin_, stride_;
  Index slice_stride_;  // 0 in 2-D
  Index size_;
  bool complex_ = false;

  std::vector<Layer> layers_;
  Plane coverage_;  // each pixel's sum of the weights of its patches
};

}  // namespace sparsetomo
