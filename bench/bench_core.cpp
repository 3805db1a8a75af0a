// Times the public C++ calls, and rates the inner kernels against one core's peak.
// Prints tab-separated rows for bench/report.py.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "physics/scattering_model.hpp"
#include "runtime/threads.hpp"
#include "sparsetomo/reconstruct.hpp"

using namespace sparsetomo;

namespace {

template <class Work>
double measure_seconds(Work&& work) {
  using Clock = std::chrono::steady_clock;
  double best = INFINITY;
  for (const auto end = Clock::now() + std::chrono::milliseconds(400); Clock::now() < end;) {
    const auto start = Clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

/// Of independent multiply-adds that never leave the registers.
double measure_peak_flops() {
  constexpr int kChains = 12, kSteps = 100'000;
  volatile float seed = 0.5f;
  return 2.0 * kLaneCount * kChains * kSteps / measure_seconds([&] {
           std::array<RealBatch, kChains> sums;
           for (RealBatch& sum : sums) sum = RealBatch(seed);
           const RealBatch factor(seed);
           for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
             for (RealBatch& sum : sums) sum = xsimd::fma(sum, factor, factor);
           }
           for (const RealBatch& sum : sums) seed = xsimd::reduce_max(sum) / 2;
         });
}

void measure_kernels(const Setup& setup) {
  const RunScope one_thread({1, {}, {}});
  const double peak = measure_peak_flops();
  const auto print_row = [&](const char* name, Index side, double flops, double seconds) {
    std::printf("kernel\t%s\t%td x %td\t%.0f\t%.0f\t%.0f\n", name, side, side, 1e6 * seconds,
                flops / seconds / 1e9, 100 * flops / seconds / peak);
  };
  for (const Index side : {32, 64, 256}) {
    const ScatteringModel model(setup, 0, Grid::square(side, 2), {}, 1e-4);
    const FieldArray& fields = model.get_basis().fields;
    FieldArray out(fields.get_row_count(), kLaneCount);
    // Six times `side` transforms of length n = 2 side, at the customary 5 n log2 n each.
    print_row("G_D by FFT", side, kLaneCount * 6.0 * side * 10 * side * std::log2(2 * side),
              measure_seconds([&] {
                model.get_domain_operator().apply_to_block(fields.get_block(0), out.get_block(0));
              }));
    const double flops = 8.0 * fields.get_row_count() * 16 * fields.get_block_count() * kLaneCount;
    const Eigen::VectorXcf weights = Eigen::VectorXcf::Ones(fields.get_row_count());
    const Eigen::MatrixXcf factors = Eigen::MatrixXcf::Ones(16, fields.get_field_count());
    print_row("Jacobian", side, flops,
              measure_seconds([&] { correlate_fields(fields, 16, weights, fields); }));
    print_row("its adjoint", side, flops,
              measure_seconds([&] { contract_fields(fields, factors, fields); }));
  }
}

}  // namespace

int main() {
  const Setup setup{{400e6}, LineSources{ring(16, 3)}, ring(32, 3)};
  measure_kernels(setup);
  const Grid grid = Grid::square(32, 2);
  Maps disc{{32, 32, 1.0}};
  for (Index p = 0; p < grid.size(); ++p) {
    const Point point = grid.position(p / 32, p % 32);
    disc.permittivity.values[p] +=
        0.4 * std::clamp(0.5 + (0.35 - std::hypot(point.x, point.y)) / grid.pixel, 0.0, 1.0);
  }
  const Measurement data = simulate(disc, grid, setup, {.noise = 0.05});
  std::printf("call\tsimulate\t%.2f\n",
              1e3 * measure_seconds([&] { simulate(disc, grid, setup); }));
  std::printf("call\treconstruct\t%.2f\n", 1e3 * measure_seconds([&] { reconstruct(data); }));
}
