// The fit of a few homogeneous bodies with free outlines to the data, by the boundary method.
#pragma once

#include "inverse/problem.hpp"
#include "physics/metal/boundary_model.hpp"

namespace sparsetomo {

struct OutlineBody {
  Contour outline;
  /// As in an image. Empty for a perfect conductor.
  std::optional<Complex32> value{};

  bool is_metal() const { return !value; }
};
using OutlineScene = std::vector<OutlineBody>;

/// The readings of one frequency that a fit uses.
struct OutlineData {
  /// With `is_thinned`, it leaves out antennas that oversample the field of an object on `grid`.
  /// `source` must outlive it.
  OutlineData(const FrequencyData& source, const Grid& grid, bool is_thinned);

  /// A matrix of all readings, reduced to those in use.
  Eigen::MatrixXcf select_readings(const Eigen::MatrixXcf& readings) const;
  /// `resolved_order` is the highest harmonic of an outline that its nodes have to sample.
  std::vector<Body> make_bodies(const OutlineScene& scene, Index resolved_order = 0) const;

  const FrequencyData* frequency;
  BoundaryModel model;
  Eigen::MatrixXcf data;
  /// Scaled so that the weighted data have a norm of 1.
  Eigen::MatrixXf weights;
};

struct OutlineFit {
  OutlineScene scene;
  /// Weighted, for each frequency.
  std::vector<Eigen::MatrixXcf> residuals{};
  /// The geometric mean of their norms. Infinite for a scene whose outlines are not admissible.
  double residual = INFINITY;
  /// The number of real values in the residuals that err independently, and its largest value.
  double sample_count = 1, max_sample_count = 1;
};

struct OutlineFitOptions {
  int max_iterations = 6;
  /// Stops once an iteration lowers the residual by less than about this fraction.
  double tolerance = 0.02;
  /// An outline has 2 harmonics, and this many more per wavelength of its perimeter.
  double orders_per_wavelength = 1;
  /// Multiplies the bending cost.
  double bending_weight = 1;
};

/// The negative logarithm of the prior on an outline: 0 for a circle.
double compute_bending_cost(const Contour& outline);

/// The range of the values of dielectric bodies. Anything beyond it counts as metal.
std::pair<Complex32, Complex32> get_dielectric_range(const Problem& problem);

/// Minimizes the sum over `data`, which ascend in frequency, of the logarithms of the residuals,
/// plus the bending cost of the outlines. Each frequency has a free calibration gain near 1.
OutlineFit fit_outlines(const Problem& problem, std::span<const OutlineData* const> data,
                        OutlineScene scene, const OutlineFitOptions& options);

}  // namespace sparsetomo
