// A = I - G X is symmetric in the bilinear form <u, v> = u^T X v, because G is symmetric.
// Conjugate gradients in that form (COCG) therefore need one convolution per iteration and no
// stored basis. Each lane has its own step lengths, which are 0 once it has converged.
#include "kernels/krylov.hpp"

#include <atomic>
#include <utility>

#include "kernels/row_weights.hpp"
#include "kernels/scratch_buffer.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

using LaneMask = xsimd::batch_bool<float>;

/// a / b in the active lanes, and 0 in the others or where b vanishes.
ComplexBatch divide_active_lanes(const ComplexBatch& a, const ComplexBatch& b,
                                 const LaneMask& is_active) {
  const RealBatch magnitude = xsimd::abs(b.real()) + xsimd::abs(b.imag());
  const LaneMask is_usable = is_active && magnitude > RealBatch(1e-30f);
  const RealBatch scale = xsimd::select(is_usable, 1.f / magnitude, RealBatch(0.f));
  const ComplexBatch unit(scale * b.real(), -scale * b.imag());
  const RealBatch factor = xsimd::select(is_usable, scale / xsimd::norm(unit), RealBatch(0.f));
  return a * ComplexBatch(factor * unit.real(), factor * unit.imag());
}

/// The pixels with a contrast, which take part in the iteration, and the others.
struct PixelPartition {
  std::vector<int> support, exterior;
};

PixelPartition partition_pixels(const Eigen::VectorXcf& contrast, Index pixel_count) {
  PixelPartition pixels;
  pixels.support.reserve(pixel_count);
  for (Index pixel = 0; pixel < pixel_count; ++pixel) {
    bool has_contrast = false;
    for (Index i = pixel; i < contrast.size(); i += pixel_count) has_contrast |= contrast[i] != 0.f;
    (has_contrast ? pixels.support : pixels.exterior).push_back(pixel);
  }
  return pixels;
}

/// A bilinear form and a squared norm, for each lane.
struct LaneSums {
  ComplexBatch form = broadcast_scalar(0);
  RealBatch squared_norm{0.f};
};

/// Calls visit(pixel, sums) in parallel, and adds the sums in a fixed order.
template <class Visit>
LaneSums sum_over_pixels(const std::vector<int>& pixels, const Visit& visit) {
  constexpr Index kMaxRangeCount = 32;
  const Index count = std::ssize(pixels), grain = std::max<Index>(2048, count / kMaxRangeCount + 1);
  std::array<LaneSums, kMaxRangeCount> parts;
  parallel_ranges(count, grain, [&](Index begin, Index end) __attribute__((flatten)) {
    const Visit local_visit = visit;  // Stores of batches may alias anything but a local copy.
    LaneSums sums;
    for (const int pixel : std::span(pixels).subspan(begin, end - begin)) local_visit(pixel, sums);
    parts[begin / grain] = sums;
  });
  for (Index i = 1; i * grain < count; ++i) {
    parts[0].form += parts[i].form;
    parts[0].squared_norm += parts[i].squared_norm;
  }
  return parts[0];
}

struct SolverScratchTag;

// Where there is no contrast the field affects nothing else, so it only accumulates what the
// steps radiate, and has no residual.
template <int ComponentCount>
class BlockSolver {
 public:
  BlockSolver(const DomainOperator& green, const Eigen::VectorXcf& contrast,
              const PixelPartition& pixels, Index row_count, const ComplexBatch* source,
              ComplexBatch* x, ComplexBatch* residual)
      : green_(green),
        pixels_(pixels),
        scratch_((3 + !residual) * row_count),
        rows_{{contrast, row_count},
              row_count / ComponentCount,
              source,
              x,
              scratch_.data(),
              scratch_.data() + row_count,
              scratch_.data() + 2 * row_count,
              residual ? residual : scratch_.data() + 3 * row_count} {}

  bool solve(float squared_tolerance, int max_iterations) {
    // Over this many steps, single precision lets the updated residual drift from the true one.
    constexpr int kMaxIterationsWithoutRestart = 40;
    visit_rows(pixels_.exterior, [r = rows_](Index i, LaneSums&) {
      store_batch(r.currents[i], broadcast_scalar(0));
      store_batch(r.residual[i], broadcast_scalar(0));
    });
    for (;;) {
      const int iteration_count = run_from_true_residual(squared_tolerance, max_iterations);
      max_iterations -= iteration_count;
      if (iteration_count <= kMaxIterationsWithoutRestart || max_iterations <= 0) break;
      squared_tolerance *= 2;
    }
    return xsimd::all(sums_.squared_norm <= RealBatch(squared_tolerance));
  }

 private:
  /// The arrays of one block. `currents` is X direction, and `product` is G currents.
  struct Rows {
    RowWeights contrast;
    Index pixel_count;
    const ComplexBatch* source;
    ComplexBatch *x, *direction, *currents, *product, *residual;
  };

  template <class Visit>
  LaneSums visit_rows(const std::vector<int>& pixels, const Visit& visit) const {
    return sum_over_pixels(pixels, [visit, count = rows_.pixel_count](Index pixel, LaneSums& sums) {
#pragma GCC unroll 3
      for (int c = 0; c < ComponentCount; ++c) visit(c * count + pixel, sums);
    });
  }

  /// With v = compute_entry(row) on the support, calls consume(row, v, X v, sums).
  template <class ComputeEntry, class Consume>
  LaneSums multiply_by_contrast(const ComputeEntry& compute_entry, const Consume& consume) const {
    return sum_over_pixels(pixels_.support, [=, r = rows_](Index pixel, LaneSums& sums) {
      std::array<ComplexBatch, ComponentCount> values;
#pragma GCC unroll 3
      for (int c = 0; c < ComponentCount; ++c) values[c] = compute_entry(c * r.pixel_count + pixel);
#pragma GCC unroll 3
      for (int c = 0; c < ComponentCount; ++c) {
        consume(c * r.pixel_count + pixel, values[c],
                r.contrast.template multiply_pixel<ComponentCount>(
                    pixel, c, [&](int d) { return values[d]; }),
                sums);
      }
    });
  }

  /// Sets the residual to compute_entry(row), and the sums to <r, r> and |r|^2.
  template <class ComputeEntry>
  void update_residual(const ComputeEntry& compute_entry) {
    sums_ = multiply_by_contrast(
        compute_entry, [r = rows_](Index i, const ComplexBatch& value, const ComplexBatch& current,
                                   LaneSums& sums) {
          store_batch(r.residual[i], value);
          sums.form += value * current;
          sums.squared_norm += xsimd::norm(value);
        });
  }

  /// Sets the direction to compute_entry(row), and its currents and product.
  template <class ComputeEntry>
  void radiate_direction(const ComputeEntry& compute_entry) {
    multiply_by_contrast(compute_entry, [r = rows_](Index i, const ComplexBatch& value,
                                                    const ComplexBatch& current, LaneSums&) {
      store_batch(r.direction[i], value);
      store_batch(r.currents[i], current);
    });
    green_.apply_to_block(rows_.currents, rows_.product);
  }

  int run_from_true_residual(float squared_tolerance, int max_iterations) {
    const Rows r = rows_;
    radiate_direction([r](Index i) { return load_batch(r.x[i]); });
    update_residual([r](Index i) { return r.source[i] - r.x[i] + r.product[i]; });
    visit_rows(pixels_.exterior,
               [r](Index i, LaneSums&) { store_batch(r.x[i], r.source[i] + r.product[i]); });
    ComplexBatch beta = broadcast_scalar(0);
    int iteration = 0;
    for (; iteration < max_iterations; ++iteration) {
      const LaneMask is_active = sums_.squared_norm > RealBatch(squared_tolerance);
      if (xsimd::none(is_active)) break;
      throw_if_cancelled();
      radiate_direction([r, beta](Index i) { return r.residual[i] + beta * r.direction[i]; });
      const ComplexBatch curvature = visit_rows(pixels_.support, [r](Index i, LaneSums& sums) {
                                       sums.form += r.currents[i] * (r.direction[i] - r.product[i]);
                                     }).form;
      const ComplexBatch rho = sums_.form, alpha = divide_active_lanes(rho, curvature, is_active);
      update_residual([r, alpha](Index i) {
        store_batch(r.x[i], r.x[i] + alpha * r.direction[i]);
        return r.residual[i] - alpha * (r.direction[i] - r.product[i]);
      });
      visit_rows(pixels_.exterior, [r, alpha](Index i, LaneSums&) {
        store_batch(r.x[i], r.x[i] + alpha * r.product[i]);
      });
      beta = divide_active_lanes(sums_.form, rho, is_active);
    }
    return iteration;
  }

  const DomainOperator& green_;
  const PixelPartition& pixels_;
  ScratchBuffer<SolverScratchTag> scratch_;
  Rows rows_;
  LaneSums sums_;
};

}  // namespace

bool solve_fields(const DomainOperator& green, const Eigen::VectorXcf& contrast,
                  const FieldArray& sources, const KrylovOptions& options, FieldArray& x,
                  FieldArray* residual) {
  const Index row_count = x.get_row_count();
  const int component_count = RowWeights(contrast, row_count).get_component_count();
  const PixelPartition pixels = partition_pixels(contrast, row_count / component_count);
  const float squared_tolerance =
      options.tolerance * options.tolerance * component_count * pixels.support.size();
  std::atomic<bool> converged = true;
  parallel_for(x.get_block_count(), [&](Index block) {
    ComplexBatch* const block_residual = residual ? residual->get_block(block) : nullptr;
    if (pixels.support.empty()) {
      std::copy_n(sources.get_block(block), row_count, x.get_block(block));
      if (residual) std::fill_n(block_residual, row_count, broadcast_scalar(0));
      return;
    }
    const auto solve_block = [&]<int ComponentCount>() {
      BlockSolver<ComponentCount> solver(green, contrast, pixels, row_count,
                                         sources.get_block(block), x.get_block(block),
                                         block_residual);
      if (!solver.solve(squared_tolerance, options.max_iterations)) converged = false;
    };
    if (component_count == 1) solve_block.operator()<1>();
    if (component_count == 2) solve_block.operator()<2>();
    if (component_count == 3) solve_block.operator()<3>();
  });
  return converged;
}

}  // namespace sparsetomo
