#include "physics/hankel.hpp"

#include <algorithm>
#include <utility>

#include "physics/constants.hpp"

namespace sparsetomo {
namespace {

constexpr double kSeriesRadius = 2;

struct Series {
  Complex j0, j1, y0, y1;
};

// With t_m = (-z^2/4)^m / m!^2, h_m = 1 + ... + 1/m and L = ln(z/2) + Euler's constant,
//   J0 = sum t_m,                 Y0 = (2/pi) (L J0 - sum h_m t_m),
//   J1 = (z/2) sum t_m / (m+1),   Y1 = (2/pi) (L J1 - 1/z - (z/4) sum (h_m + h_m+1) t_m / (m+1)).
Series sum_power_series(Complex z) {
  const Complex ratio = -0.25 * z * z;
  Complex term = 1, j0 = 0, j1 = 0, tail0 = 0, tail1 = 0;
  double harmonic = 0;
  for (int m = 0; std::norm(term) > 1e-34; ++m) {
    const double next = 1.0 / (m + 1);
    j0 += term;
    j1 += next * term;
    tail0 += harmonic * term;
    tail1 += (2 * harmonic + next) * next * term;
    harmonic += next;
    term *= next * next * ratio;
  }
  j1 *= 0.5 * z;
  const Complex log(0.5 * std::log(0.25 * std::norm(z)) + std::numbers::egamma, std::arg(z));
  return {j0, j1, 2 / kPi * (log * j0 - tail0), 2 / kPi * (log * j1 - 1.0 / z - 0.25 * z * tail1)};
}

// With w = sqrt(1 + i t^2 / (2z)), c = sqrt(2/z) exp(i (z - pi/4)) / pi, and t over the real line,
//   H0 = c int exp(-t^2) / w dt,   H1 = -2i c int exp(-t^2) t^2 w dt.
// The integrands are analytic in a strip, so the trapezoid rule converges geometrically.
Hankel integrate_hankel(Complex z) {
  constexpr int kNodes = 29;
  constexpr double kStep = 0.22;
  static const auto weights = [] {
    std::array<double, kNodes> values{};
    for (int n = 0; n < kNodes; ++n)
      values[n] = (n ? 2 : 1) * kStep * std::exp(-n * n * kStep * kStep);
    return values;
  }();
  const Complex slope = 0.5 * kI / z;
  Complex sum0 = 0, sum1 = 0;
  for (int n = 0; n < kNodes; ++n) {
    const double t2 = n * n * kStep * kStep;
    const Complex square = 1.0 + t2 * slope;  // Its real part is positive, as Im z >= 0.
    const double modulus = std::sqrt(std::norm(square));
    const double real = std::sqrt(0.5 * (modulus + square.real()));
    const Complex w(real, 0.5 * square.imag() / real);
    sum0 += weights[n] / modulus * std::conj(w);
    sum1 += weights[n] * t2 * w;
  }
  const Complex c = Complex(1, -1) / (kPi * std::sqrt(z)) * std::exp(kI * z);
  return {c * sum0, -2.0 * kI * c * sum1};
}

}  // namespace

Hankel evaluate_hankel(Complex z) {
  if (std::norm(z) >= kSeriesRadius * kSeriesRadius) return integrate_hankel(z);
  const Series s = sum_power_series(z);
  return {s.j0 + kI * s.y0, s.j1 + kI * s.y1};
}

Complex evaluate_bessel_j1(Complex z) { return sum_power_series(z).j1; }

// The recurrence is stable downwards for J and upwards for H. The Wronskian then gives J0.
CylinderFunctions::CylinderFunctions(Complex z, Index max_order)
    : z_(z), bessel_ratios_(max_order + 1), hankel_ratios_(max_order + 1) {
  const Complex step = 2.0 / z;
  const auto invert = [](Complex value) { return std::conj(value) / std::norm(value); };
  Complex ratio = 0;
  for (Index n = std::max<Index>(max_order, std::abs(z)) + 12 + 6 * std::cbrt(std::abs(z)); n >= 0;
       --n) {
    ratio = invert((n + 1.0) * step - ratio);
    if (n <= max_order) bessel_ratios_[n] = ratio;
  }
  const Hankel low = evaluate_hankel(z);
  h0_ = low.h0;
  j0_ = kI * step / (kPi * (ratio * low.h0 - low.h1));
  hankel_ratios_[0] = low.h1 / low.h0;
  for (Index n = 1; n <= max_order; ++n)
    hankel_ratios_[n] = double(n) * step - invert(hankel_ratios_[n - 1]);
}

std::vector<Complex> CylinderFunctions::multiply_by_hankel(const CylinderFunctions& outer) const {
  std::vector<Complex> products(bessel_ratios_.size(), j0_ * outer.h0_);
  for (Index n = 1; n < std::ssize(products); ++n)
    products[n] = products[n - 1] * bessel_ratios_[n - 1] * outer.hankel_ratios_[n - 1];
  return products;
}

// Bessel's equation gives the Taylor coefficients about z from a_0 = H0 and a_1 = -H1:
//   z (n+1) (n+2) a_n+2 + (n+1)^2 a_n+1 + z a_n + a_n-1 = 0.
HankelTable::HankelTable(Complex wavenumber, double nearest, double farthest)
    : wavenumber_(wavenumber),
      nodes_per_metre_(4 * std::abs(wavenumber)),
      first_(std::max(nearest, kSeriesRadius / std::abs(wavenumber))),
      node_count_(std::clamp(std::ceil((farthest - first_) * nodes_per_metre_) + 1, 0.0, 1e5)),
      nodes_(static_cast<Index>(node_count_)) {
  const Complex spacing = wavenumber / nodes_per_metre_;
  for (Index node = 0; node < std::ssize(nodes_); ++node) {
    const Complex z = wavenumber * (first_ + node / nodes_per_metre_);
    const Complex inverse = 1.0 / z;
    const Hankel value = evaluate_hankel(z);
    Taylor& a = nodes_[node] = {value.h0, -value.h1};
    for (int n = 0; n + 2 < kTerms; ++n) {
      const Complex previous = n > 0 ? a[n - 1] : 0;
      a[n + 2] =
          -(a[n] + inverse * ((n + 1.0) * (n + 1) * a[n + 1] + previous)) / ((n + 1.0) * (n + 2));
    }
    Complex power = 1;
    for (Complex& coefficient : a) coefficient *= std::exchange(power, power * spacing);
  }
}

}  // namespace sparsetomo
