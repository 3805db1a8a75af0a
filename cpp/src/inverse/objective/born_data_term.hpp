#pragma once

#include "inverse/objective/data_term.hpp"

namespace sparsetomo {

/// The data term with F(x) = F(x0) + J (g (x - x0)) over all frequencies, where x0 is the initial
/// image and J the Jacobian there. For the Born approximation g = 1. For the extended one,
/// g = 1 / (1 - G_D chi) at each pixel, with chi the contrast of x - x0; derivatives hold g fixed.
class BornDataTerm final : public FullWaveDataTerm {
 public:
  BornDataTerm(const Problem& problem, bool is_extended);

 private:
  Eigen::MatrixXcf predict_data(ResidualBlock& block, const Image& image) const override;

  bool is_extended_;
  Image origin_;
  std::vector<Eigen::MatrixXcf> origin_fields_;  // F(x0), by block
};

}  // namespace sparsetomo
