#pragma once

#include "geometry/grid.hpp"
#include "optimization/quadratic_term.hpp"
#include "regularization/irls_state.hpp"
#include "sparse/patch_prior.hpp"

namespace sparsetomo {

/// The logarithm of each overlapping patch's distance from a dictionary; see PatchPrior.
class PatchRegularizer final : public QuadraticTerm {
 public:
  /// `dictionary` and `state` must outlive it.
  PatchRegularizer(const PatchDictionary& dictionary, const Grid& grid, Vector center,
                   const IrlsState& state, const PatchPrior::Options& options)
      : QuadraticTerm(std::move(center)),
        prior_(dictionary, grid.nz, grid.ny, grid.nx, options),
        state_(state) {}

  void update_majorizer(const Vector& x) override {
    prior_.update_majorizer(view_complex(x - get_center()) / state_.peak, state_.smoothing_epsilon,
                            state_.is_complex);
  }
  void add_hessian_product(const Vector& direction, Vector& product) const override {
    view_complex(product) += state_.get_scale() * prior_.apply(view_complex(direction));
  }
  void add_hessian_diagonal(Vector& diagonal) const override {
    view_complex(diagonal) += state_.get_scale() * Complex32(1, 1) * prior_.get_diagonal();
  }

 private:
  PatchPrior prior_;
  const IrlsState& state_;
};

}  // namespace sparsetomo
