#pragma once

#include "optimization/objective_term.hpp"

namespace sparsetomo {

/// lower <= x <= upper. A bound may be infinite, and equal bounds fix a variable.
struct BoxConstraints {
  Vector lower, upper;

  static BoxConstraints make_unbounded(Eigen::Index size) {
    return {Vector::Constant(size, -INFINITY), Vector::Constant(size, INFINITY)};
  }

  Vector project(const Vector& x) const { return x.cwiseMax(lower).cwiseMin(upper); }
  /// 1 for each variable that is not fixed, else 0.
  Vector compute_free_set() const { return (lower.array() < upper.array()).cast<float>(); }
  /// 1 for each variable that may move against `gradient`, and 0 for one that a bound holds.
  Vector compute_inactive_set(const Vector& x, const Vector& gradient) const {
    return (gradient.array() > 0)
        .select(x.array() > lower.array(), x.array() < upper.array())
        .cast<float>();
  }
  /// The constraints that only fix variables.
  BoxConstraints remove_inequalities() const {
    const auto is_free = lower.array() < upper.array();
    return {is_free.select(-INFINITY, lower), is_free.select(INFINITY, upper)};
  }
};

}  // namespace sparsetomo
