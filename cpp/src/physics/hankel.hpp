// Hankel functions of the first kind, for real arguments and those of a lossy medium (Im z >= 0).
#pragma once

#include <array>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

struct Hankel {
  Complex h0, h1;
};

Hankel evaluate_hankel(Complex z);

/// By its power series, so for |z| up to about 10.
Complex evaluate_bessel_j1(Complex z);

/// Bessel and Hankel functions of one argument z and of the orders 0 to `max_order`, as ratios,
/// which neither overflow nor underflow at high orders.
class CylinderFunctions {
 public:
  CylinderFunctions(Complex z, Index max_order);

  /// J_n(z) H_n(outer.z) for each order, with |outer.z| not far below |z|.
  std::vector<Complex> multiply_by_hankel(const CylinderFunctions& outer) const;
  /// J_n'(z) / J_n(z) and H_n'(z) / H_n(z).
  Complex get_bessel_log_derivative(Index n) const { return double(n) / z_ - bessel_ratios_[n]; }
  Complex get_hankel_log_derivative(Index n) const { return double(n) / z_ - hankel_ratios_[n]; }

 private:
  Complex z_, j0_, h0_;
  std::vector<Complex> bessel_ratios_, hankel_ratios_;  // of order n + 1 to order n
};

/// H0(k r) for many r of one interval: a hundred times faster than `evaluate_hankel`, and as exact.
class HankelTable {
 public:
  HankelTable(Complex wavenumber, double nearest, double farthest);

  Complex evaluate_h0(double r) const {
    const double position = (r - first_) * nodes_per_metre_;
    if (position < 0 || position + 0.5 >= node_count_) return evaluate_hankel(wavenumber_ * r).h0;
    const auto node = static_cast<Index>(position + 0.5);
    const double t = position - node;
    const Taylor& a = nodes_[node];
    // Even and odd powers apart, which halves the chain of dependent steps.
    Complex even = a[kTerms - 2];
    Complex odd = a[kTerms - 1];
    for (int n = kTerms - 4; n >= 0; n -= 2) {
      even = even * (t * t) + a[n];
      odd = odd * (t * t) + a[n + 1];
    }
    return even + t * odd;
  }

  /// H1(k r), from the derivative of the same polynomial.
  Complex evaluate_h1(double r) const {
    const double position = (r - first_) * nodes_per_metre_;
    if (position < 0 || position + 0.5 >= node_count_) return evaluate_hankel(wavenumber_ * r).h1;
    const auto node = static_cast<Index>(position + 0.5);
    Complex slope = 0;
    for (int n = kTerms - 1; n > 0; --n)
      slope = slope * (position - node) + double(n) * nodes_[node][n];
    return -nodes_per_metre_ / wavenumber_ * slope;
  }

 private:
  static constexpr int kTerms = 10;
  using Taylor = std::array<Complex, kTerms>;

  Complex wavenumber_;
  double nodes_per_metre_;
  double first_;
  double node_count_;
  std::vector<Taylor> nodes_;
};

}  // namespace sparsetomo
