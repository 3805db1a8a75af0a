#pragma once

#include "kernels/convolution.hpp"

namespace sparsetomo {

/// G_D = K + U M U^T: the convolution K of a homogeneous medium, and a symmetric low-rank term for
/// the fixed structures in it.
class DomainOperator {
 public:
  /// `modes` is U and `coupling` is M. Both are empty without structures.
  DomainOperator(const ConvolutionKernel& kernel, FieldArray modes, Eigen::MatrixXcf coupling)
      : convolution_(kernel), modes_(std::move(modes)), coupling_(std::move(coupling)) {}

  /// G_D currents.
  FieldArray apply(const FieldArray& currents) const;
  /// out = G_D in, for one block of fields.
  void apply_to_block(const ComplexBatch* in, ComplexBatch* out) const;
  const FieldArray& get_modes() const { return modes_; }

 private:
  Convolution convolution_;
  FieldArray modes_;
  Eigen::MatrixXcf coupling_;
};

}  // namespace sparsetomo
