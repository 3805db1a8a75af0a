#pragma once

#include "kernels/domain_operator.hpp"

namespace sparsetomo {

struct KrylovOptions {
  /// Root-mean-square residual per row, over the rows where the contrast is not zero.
  float tolerance = 1e-3f;
  int max_iterations = 2000;
};

/// Solves (I - G_D diag(contrast)) x = sources for every field, starting from `x`. `residual`, if
/// given, receives the final residual. Returns whether every field met the tolerance. `contrast`
/// may be a tensor (row_weights.hpp).
bool solve_fields(const DomainOperator& green, const Eigen::VectorXcf& contrast,
                  const FieldArray& sources, const KrylovOptions& options, FieldArray& x,
                  FieldArray* residual = nullptr);

}  // namespace sparsetomo
