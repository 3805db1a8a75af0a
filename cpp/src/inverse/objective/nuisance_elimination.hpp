#pragma once

#include "inverse/problem.hpp"
#include "kernels/dense.hpp"

namespace sparsetomo {

struct ResidualBlock;

/// Unknowns besides the image, such as antenna gains. Each Gauss-Newton step eliminates them by
/// variable projection: the data are taken as F(x) + N theta, with theta ~ N(0, I) a priori.
class NuisanceModel {
 public:
  struct Jacobian {
    /// The index of the parameter of each column.
    std::vector<Index> parameters;
    /// N: (reading in column-major order, column), unweighted.
    Eigen::MatrixXcf columns;
  };

  virtual ~NuisanceModel() = default;
  virtual Index get_parameter_count() const = 0;
  virtual Jacobian compute_jacobian(const ResidualBlock& block) const = 0;
  /// What earlier estimates have already moved into F or the data, which the prior counts too.
  virtual Vector get_absorbed_parameters() const { return Vector::Zero(get_parameter_count()); }
};

/// The variable projection of a data term, whose blocks are its frequencies.
class NuisanceElimination {
 public:
  using Models = std::span<const std::shared_ptr<const NuisanceModel>>;

  void set_block_count(Index count) { columns_.resize(count); }
  /// After the block has moved. Different blocks may be updated in parallel.
  void update_columns(Index index, const ResidualBlock& block, Models models);

  /// Estimates theta from each block's weighted residual, and subtracts what it explains. Returns
  /// the prior's chi squared.
  double estimate_parameters(Models models, std::span<const float> inverse_variances,
                             std::vector<Eigen::MatrixXcf>& residuals);
  /// The theta of all models, beyond their absorbed parameters.
  const Vector& get_estimate() const { return estimate_; }
  /// Subtracts from a change of the weighted data what a change of theta explains best.
  void project_out(std::vector<Eigen::MatrixXcf>& weighted_data) const {
    subtract_explained(weighted_data, Vector::Zero(estimate_.size()));
  }

 private:
  /// One block's part of N: weighted, with real and imaginary rows interleaved.
  struct Columns {
    std::vector<Index> parameters;
    Eigen::MatrixXf values, gram;
    float inverse_variance = 1;
  };

  Vector subtract_explained(std::vector<Eigen::MatrixXcf>& weighted_data,
                            const Vector& absorbed) const;

  std::vector<Columns> columns_;
  CholeskyFactor system_;
  Vector estimate_;
};

}  // namespace sparsetomo
