#pragma once

#include <mutex>

#include "kernels/tiled_fields.hpp"
#include "physics/scattering_model.hpp"

namespace sparsetomo {

/// A cheaper Jacobian for the many Hessian products at one linearization. It leaves out the weakest
/// basis fields and, where many remain, compresses them tile by tile. It is prepared by its first
/// product, so every call must pass the same linearization. Safe to share between threads.
class ApproximateJacobian {
 public:
  /// Fields below `tolerance` times the strongest are left out; 0 makes it exact. With tiles, the
  /// relative error of a product reaches five times `tolerance`.
  explicit ApproximateJacobian(float tolerance) : tolerance_(tolerance) {}

  Eigen::MatrixXcf apply(const Linearization& linearization, const Eigen::VectorXcf& change) const;
  Eigen::VectorXcf apply_adjoint(const Linearization& linearization,
                                 const Eigen::MatrixXcf& data) const;
  /// J^H J change, at a cost that does not grow with the number of antennas.
  Eigen::VectorXcf apply_normal_operator(const Linearization& linearization,
                                         const Eigen::VectorXcf& change) const;

 private:
  /// The leading rows of the transmitters' and the leading columns of the receivers' coefficients.
  struct Factors {
    Eigen::MatrixXcf transmitters, readout, transmitter_gram, receiver_gram;
    std::optional<TiledFields> tiles;
  };

  const Factors& get_factors(const Linearization& linearization) const;
  Eigen::MatrixXcf correlate(const Linearization& linearization,
                             const Eigen::VectorXcf& change) const;
  Eigen::VectorXcf contract(const Linearization& linearization,
                            const Eigen::MatrixXcf& integrals) const;

  float tolerance_;
  mutable std::mutex mutex_;
  mutable std::optional<Factors> factors_;
};

}  // namespace sparsetomo
