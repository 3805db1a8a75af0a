// Initial guesses for the outline fit: a matched filter over the position, radius and material of
// one disc.
#pragma once

#include "inverse/objective/outline_fit.hpp"

namespace sparsetomo {

struct DiscMatch {
  OutlineBody body;
  /// The fraction of the squared residual that the disc would remove.
  double gain = 0;
};

class DiscMatcher {
 public:
  /// Both arguments must outlive it.
  DiscMatcher(const Problem& problem, const OutlineData& data);

  /// The best metal disc and the best dielectric one for a weighted residual, clear of `scene`.
  std::array<DiscMatch, 2> match_discs(const Eigen::MatrixXcf& residual,
                                       const OutlineScene& scene) const;

 private:
  /// The discs of one radius. The first is metal.
  struct DiscFamily {
    double radius;
    /// (real and imaginary part of each order, disc): the scattering coefficients.
    Eigen::MatrixXf coefficients;
    /// The squared norm of each disc's weighted field where `power_` is 1.
    Eigen::VectorXf norms;
  };

  void sample_antenna_fields(const Grid& grid);
  /// (order, centre): the projections of a weighted, conjugated residual on the fields of the
  /// orders n and -n, about `count` centres from `first`.
  Eigen::MatrixXcf project_residual(const Eigen::MatrixXcf& weighted, Index first,
                                    Index count) const;
  DiscFamily make_family(double radius, const Eigen::VectorXcf& angular_moments) const;
  Index count_orders(double radius) const;

  const OutlineData& data_;
  Complex wavenumber_;
  /// The candidate centres, by descending distance from the edge of the imaged region.
  Eigen::VectorXcd centers_;
  Eigen::VectorXd clearances_;
  /// (centre, port): each antenna's axial field and its direction of travel as a unit number.
  Eigen::MatrixXcf fields_, directions_;
  /// The squared norm of the weighted field of a unit monopole at each centre.
  Eigen::VectorXf power_;
  std::vector<Complex32> values_;
  std::vector<DiscFamily> families_;
};

}  // namespace sparsetomo
