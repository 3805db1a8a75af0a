#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "physics/discretization.hpp"
#include "physics/metal/conductors.hpp"

namespace sparsetomo {

/// The scattering models of one setup, each built when first needed and then kept. Safe to share
/// between threads.
///
/// It sorts the antennas by position, so that results do not depend on the order in which they were
/// listed, and neighbouring indices are neighbouring antennas. All solvers work in that order.
class OperatorCache {
 public:
  /// `tolerance` is the relative error allowed in E^i and G_S.
  OperatorCache(const Setup& setup, double tolerance, Kernel kernel = Kernel::spectral);

  /// With the antennas sorted.
  const Setup& get_setup() const { return setup_; }
  /// The user's index of each sorted antenna.
  const std::vector<Index>& get_receiver_order() const { return receiver_order_; }
  const std::vector<Index>& get_transmitter_order() const { return transmitter_order_; }

  /// A (receiver, transmitter) matrix from the user's order to the sorted one, and back.
  template <class T>
  Eigen::MatrixX<T> to_internal(const Matrix<T>& readings) const {
    return Eigen::MatrixX<T>::NullaryExpr(readings.rows, readings.cols, [&](Index r, Index t) {
      return readings(receiver_order_[r], transmitter_order_[t]);
    });
  }
  Matrix<Complex> to_public(const Eigen::MatrixXcf& readings) const;

  /// The operators with these conductors in the Green's function, in the same antenna order. The
  /// last ones are kept. Without conductors, it points to this cache and does not own it.
  std::shared_ptr<const OperatorCache> with_conductors(const Conductors& conductors) const;
  const Conductors& get_conductors() const { return conductors_; }

  const ScatteringModel& get_model(Index frequency, const Grid& grid) const;

  struct DiscreteModel {
    const ScatteringModel& model;
    Discretization discretization;
  };
  /// A model for the contrast of an image on `grid`. It has `pixel_count` along the longest side
  /// (by default the grid's own) or, where that is too coarse for the object, more. Nothing if no
  /// affordable grid resolves the object.
  std::optional<DiscreteModel> find_model(const Eigen::VectorXcf& contrast, const Grid& grid,
                                          Index frequency, Index pixel_count = 0) const;

  /// The field that the contrast scatters in that model. Nothing if there is none, or if the solve
  /// does not converge. The conductors' own field is not part of it.
  std::optional<Eigen::MatrixXcf> compute_scattered_field(const Eigen::VectorXcf& contrast,
                                                          const Grid& grid, Index frequency,
                                                          const KrylovOptions& options,
                                                          Index pixel_count = 0) const;
  /// The field of an object with its metal, likewise.
  std::optional<Eigen::MatrixXcf> compute_object_field(const Maps& object, const Grid& grid,
                                                       Index frequency,
                                                       const KrylovOptions& options,
                                                       Index pixel_count = 0) const;

 private:
  Setup setup_;
  std::vector<Index> receiver_order_, transmitter_order_;
  double tolerance_;
  Kernel kernel_;
  Conductors conductors_;
  mutable std::shared_ptr<const OperatorCache> with_conductors_;
  mutable std::multimap<Index, ScatteringModel> models_;  // by frequency
  mutable std::mutex mutex_;
};

}  // namespace sparsetomo
