// The data term  sum over frequencies of  inverse_variance |W (E^s - F(x))|^2 / 2,  on
// x = view_real(image).
#pragma once

#include <functional>

#include "inverse/objective/nuisance_elimination.hpp"
#include "inverse/objective/residual_block.hpp"

namespace sparsetomo {

class ApproximateJacobian;

class FullWaveDataTerm : public ObjectiveTerm {
 public:
  /// Images lie on `grid`, which covers the problem's region. The lowest `frequency_count`
  /// frequencies are active. `problem` must outlive the term.
  FullWaveDataTerm(const Problem& problem, const Grid& grid, Index frequency_count);

  /// Each frequency solves its fields on the coarsest grid with this sampling in the object.
  double pixels_per_wavelength = 8;
  /// Of the field solves. The error of the prediction is about its square.
  float field_tolerance = 1e-2f;
  /// Of the fields in Hessian products, relative to the strongest. 0 makes the products exact.
  float max_hessian_error = 0.02f;
  /// If set, F continues linearly beyond these bounds, where a medium would amplify waves.
  std::optional<BoxConstraints> physical_bounds{};
  /// The problem's, at first.
  std::vector<std::shared_ptr<const NuisanceModel>> nuisance_models;

  Index get_frequency_count() const { return std::ssize(blocks_); }
  void set_frequency_count(Index count);
  const Grid& get_grid() const { return grid_; }
  /// Takes images on another grid from now on, and keeps the fields.
  void set_grid(const Grid& grid);
  /// After an evaluation. Evaluate again after changing `inverse_variance`.
  ResidualBlock& get_block(Index index) { return *blocks_[index]; }
  const ResidualBlock& get_block(Index index) const { return *blocks_[index]; }
  /// Makes the next evaluation solve the fields, even at the same image.
  void invalidate() { image_.resize(0); }

  double evaluate(const Vector& x) override;
  void add_gradient(Vector& gradient) const override;
  void add_hessian_product(const Vector& direction, Vector& product) const override;
  void add_hessian_diagonal(Vector& diagonal) const override;

  /// Twice the cost, and its value for the reference object.
  double get_chi_squared() const { return chi_squared_; }
  double compute_energy() const;
  /// With all frequencies weighted alike.
  double compute_relative_residual() const;
  Index count_readings() const;
  /// The estimate of one model's theta, beyond its absorbed parameters.
  Vector get_nuisance_estimate(const NuisanceModel& model) const;

 protected:
  /// Returns F(image), and linearizes the block there.
  virtual Eigen::MatrixXcf predict_data(ResidualBlock& block, const Image& image) const;

  const Problem* problem_;

 private:
  void update_block(Index index, const Image& image, const Image& excess);
  /// Calls visit(index) in parallel, from the highest frequency, which takes longest.
  void visit_blocks(const std::function<void(Index)>& visit) const;
  Image sum_over_blocks(const std::function<Image(Index)>& compute_part) const;

  Grid grid_;
  std::vector<std::optional<ResidualBlock>> blocks_;
  std::vector<Eigen::MatrixXcf> raw_residuals_;
  Vector image_;
  double chi_squared_ = 0;
  std::vector<float> evaluated_inverse_variances_;
  mutable Vector gradient_;  // empty until it is needed
  std::vector<std::shared_ptr<const ApproximateJacobian>> approximate_jacobians_;
  NuisanceElimination nuisance_;
};

/// compute_part(0) + ... + compute_part(count - 1), computed in parallel and added in order.
Image sum_images(Index count, const std::function<Image(Index)>& compute_part);

}  // namespace sparsetomo
