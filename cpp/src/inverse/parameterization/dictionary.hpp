#pragma once

#include "geometry/resampler.hpp"
#include "optimization/parameterization.hpp"
#include "sparse/scalar.hpp"

namespace sparsetomo {

/// The library's 1024 x 4096 dictionary of 32 x 32 images of discs.
const Matrix<float>& get_disc_dictionary();

/// offset + D code, projected on the bounds, for a dictionary D of whole images with atoms of unit
/// norm. In a lossy image each atom counts twice: first all for the real part, then all for the
/// imaginary part.
class DictionaryParameterization final : public Parameterization {
 public:
  /// The atoms have the grid's shape, that shape over a whole factor, or else are square or cubic.
  /// `dictionary` and `bounds` must outlive it.
  DictionaryParameterization(const Matrix<float>& dictionary, const Grid& grid, bool lossy,
                             Vector offset, const BoxConstraints& bounds);

  Index get_atom_count() const { return dictionary_.cols * (lossy_ ? 2 : 1); }
  /// 1, or 0 for an atom that is all zero.
  float get_atom_norm(Index atom) const { return scales_[atom % dictionary_.cols] > 0; }

  Vector to_image(const Vector& code) override;
  Vector apply_jacobian(const Vector& direction) const override;
  Vector apply_adjoint(const Vector& image_gradient) const override;
  BoxConstraints get_bounds() const override {
    return BoxConstraints::make_unbounded(get_atom_count());
  }

 private:
  Vector synthesize_image(const Vector& code) const;

  const Matrix<float>& dictionary_;
  bool lossy_;
  Vector offset_;
  const BoxConstraints& bounds_;
  Resampler resampler_;
  bool interpolates_;  // If so, `resampler_` runs from the grid to the atoms.
  Eigen::VectorXf scales_;
  Vector is_unclipped_;  // Clipped values do not respond to a small change in the code.
};

}  // namespace sparsetomo
