#include "physics/green_kernel.hpp"

#include <math.h>  // j0 and j1, which are 19 times faster than std::cyl_bessel_j

#include <algorithm>

#include "physics/constants.hpp"
#include "physics/hankel.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// Truncated at a radius L, g has the smooth Fourier transform (1 + t(s)) / (s^2 - k^2) (Vico et
// al. 2016), with
//   t = (i pi L / 2) (s J1(L s) H0(L k) - k J0(L s) H1(L k))   in 2-D,
//   t = -exp(i k L) (cos(L s) - i k sin(L s) / s)              in 3-D.
// grad div amplifies the jump at L, which would ring across the grid. A Gaussian window on t that
// is 1 at s = k spreads the jump over a few pixels and leaves g unchanged further in.
class TruncatedSpectrum {
 public:
  TruncatedSpectrum(int rank, Complex k, double radius, double smoothing)
      : rank_(rank),
        k_(k),
        radius_(radius),
        window_rate_(0.5 * smoothing * smoothing),
        edge_(evaluate_hankel(radius * k)),
        edge_phase_(std::exp(kI * k * radius)),
        window_peak_(std::exp(window_rate_ * k * k)) {}

  Complex evaluate(double s) const {
    const double offset = 1e-5 / radius_;  // The pole at s = k is removable: step over it.
    if (std::norm(s - k_) > 0.25 * offset * offset) return evaluate_off_pole(s);
    return 0.5 * (evaluate_off_pole(s - offset) + evaluate_off_pole(s + offset));
  }

 private:
  Complex evaluate_off_pole(double s) const {
    const double phase = radius_ * s;
    Complex truncation =
        rank_ == 2
            ? 0.5 * kPi * radius_ * kI * (s * ::j1(phase) * edge_.h0 - k_ * ::j0(phase) * edge_.h1)
            : edge_phase_ * (kI * k_ * (s > 0 ? std::sin(phase) / s : radius_) - std::cos(phase));
    if (window_rate_ > 0) truncation *= window_peak_ * std::exp(-window_rate_ * s * s);
    return (1.0 + truncation) / (s * s - k_ * k_);
  }

  int rank_;
  Complex k_;
  double radius_, window_rate_;
  Hankel edge_;
  Complex edge_phase_, window_peak_;
};

// Sampling the spectrum with a period of at least L plus the grid's side leaves no wrap-around.
ConvolutionKernel make_spectral_kernel(const Grid& grid, Complex k, int component_count) {
  const double smoothing = component_count > 1 ? 1.3 : 0;  // in pixels
  const double margin = 4 * smoothing, radius = get_diagonal(grid) / grid.pixel + margin;
  const TruncatedSpectrum spectrum(grid.get_rank(), k, radius * grid.pixel, smoothing * grid.pixel);
  ConvolutionKernel kernel{{grid.nx, grid.ny, std::max<Index>(grid.nz, 1)}, component_count, {}};
  ArrayShape half{1, 1, 1};
  std::array<double, 3> spacing{};
  double scale = 1;
  for (int axis = 0; axis < grid.get_rank(); ++axis) {
    const Index period = find_fast_length(kernel.shape[axis] + std::lround(radius + margin) + 1);
    half[axis] = period / 2 + 1;
    spacing[axis] = 2 * kPi / (period * grid.pixel);
    scale /= period;
  }
  const auto get_wavevector = [&](Index row, Index fx) {
    return std::array{fx * spacing[0], row % half[1] * spacing[1], row / half[1] * spacing[2]};
  };

  std::vector<Complex> scalar(half[0] * half[1] * half[2]);
  const bool is_symmetric = half[0] == half[1];
  parallel_ranges(half[1] * half[2], 16, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index fy = row % half[1];
      for (Index fx = is_symmetric ? fy : 0; fx < half[0]; ++fx) {
        const auto [x, y, z] = get_wavevector(row, fx);
        const Complex value = scale * spectrum.evaluate(compute_distance(Point{x, y, z}));
        scalar[row * half[0] + fx] = value;
        if (is_symmetric) scalar[(row - fy + fx) * half[0] + fy] = value;
      }
    }
  });

  kernel.entries.resize(component_count * (component_count + 1) / 2);
  parallel_for(component_count * component_count, [&](Index pair) {
    const int c = pair / component_count, d = pair % component_count;
    if (d > c) return;
    std::vector<Complex> values = scalar;
    for (Index row = 0; row < half[1] * half[2]; ++row) {
      for (Index fx = 0; fx < half[0]; ++fx) {
        const auto s = get_wavevector(row, fx);
        values[row * half[0] + fx] *=
            (c == d ? k * k : 0) - (component_count > 1 ? s[c] * s[d] : 0);
      }
    }
    transform_symmetric(values, half, c, d);
    std::vector<Complex>& entry = kernel.entries[ConvolutionKernel::get_entry_index(c, d)];
    for (Index row = 0; row < grid.get_row_count(); ++row) {
      const Complex* first = &values[(row / grid.ny * half[1] + row % grid.ny) * half[0]];
      entry.insert(entry.end(), first, first + grid.nx);
    }
  });
  return kernel;
}

double compute_equal_area_radius(const Grid& grid) { return grid.pixel / std::sqrt(kPi); }

// For a disc of radius a, k^2 int g is (i pi k a / 2) J1(k a) H0(k r) at a distance r outside it,
// and (i pi k a / 2) H1(k a) - 1 at its centre (Richmond 1965).
ConvolutionKernel make_pulse_kernel(const Grid& grid, Complex k) {
  const HankelTable table(k, grid.pixel, get_diagonal(grid));
  const Complex factor = 0.25 * kI * compute_pixel_strength(grid, k, Kernel::pulse);
  const Complex ka = k * compute_equal_area_radius(grid);
  std::vector<Complex> values(grid.size(), 0.5 * kPi * kI * ka * evaluate_hankel(ka).h1 - 1.0);
  for (Index i = 1; i < grid.size(); ++i)
    values[i] = factor * table.evaluate_h0(grid.pixel * std::hypot(i / grid.nx, i % grid.nx));
  return {{grid.nx, grid.ny, 1}, 1, {std::move(values)}};
}

}  // namespace

int count_field_components(const Setup& setup) {
  return setup.get_rank() == 3 ? 3 : setup.polarization == Polarization::te ? 2 : 1;
}

ConvolutionKernel make_domain_kernel(const Grid& grid, Complex wavenumber, int component_count,
                                     Kernel kernel) {
  if (kernel == Kernel::spectral) return make_spectral_kernel(grid, wavenumber, component_count);
  require(component_count == 1, "kernel 'pulse' is for 2-D TM scans only; use 'spectral'");
  return make_pulse_kernel(grid, wavenumber);
}

Complex compute_pixel_strength(const Grid& grid, Complex wavenumber, Kernel kernel) {
  if (kernel == Kernel::spectral)
    return wavenumber * wavenumber * std::pow(grid.pixel, grid.get_rank());
  const Complex ka = wavenumber * compute_equal_area_radius(grid);
  return 2 * kPi * ka * evaluate_bessel_j1(ka);
}

}  // namespace sparsetomo
