#include "physics/operator_cache.hpp"

#include <algorithm>
#include <numeric>

#include "physics/circular_wall.hpp"
#include "physics/constants.hpp"
#include "physics/material.hpp"

namespace sparsetomo {
namespace {

/// Sorts points, with their axes if they have any, by height and then by their bearing about the
/// centre of their bounding box. Returns the original index of each.
std::vector<Index> sort_antennas(std::vector<Point>& points, std::vector<Point>& axes) {
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::x);
  const auto [bottom, top] = std::ranges::minmax(points, {}, &Point::y);
  const Point center{(left.x + right.x) / 2, (bottom.y + top.y) / 2};
  std::vector<std::pair<std::array<double, 6>, Index>> keys;
  for (Index i = 0; i < std::ssize(points); ++i) {
    const Point offset = points[i] - center, axis = axes.empty() ? Point{} : axes[i];
    keys.push_back({{offset.z, std::atan2(offset.y, offset.x), compute_distance(offset), axis.x,
                     axis.y, axis.z},
                    i});
  }
  std::ranges::sort(keys);
  std::vector<Index> order;
  for (const auto& key : keys) order.push_back(key.second);
  for (std::vector<Point>* values : {&points, &axes}) {
    const std::vector<Point> unsorted = *values;
    for (Index i = 0; i < std::ssize(unsorted); ++i) (*values)[i] = unsorted[order[i]];
  }
  return order;
}

std::vector<Index> sort_transmitters(Setup& setup) {
  std::vector<Point> no_axes, directions;
  if (auto* lines = std::get_if<LineSources>(&setup.transmitters))
    return sort_antennas(lines->positions, no_axes);
  if (auto* dipoles = std::get_if<Dipoles>(&setup.transmitters))
    return sort_antennas(dipoles->positions, dipoles->axes);
  if (auto* waves = std::get_if<VectorPlaneWaves>(&setup.transmitters))
    return sort_antennas(waves->directions, waves->polarizations);
  std::vector<double>& angles = std::get<PlaneWaves>(setup.transmitters).angles;
  for (const double angle : angles) directions.push_back({std::cos(angle), std::sin(angle)});
  const std::vector<Index> order = sort_antennas(directions, no_axes);
  const std::vector<double> unsorted = angles;
  for (Index i = 0; i < std::ssize(order); ++i) angles[i] = unsorted[order[i]];
  return order;
}

}  // namespace

OperatorCache::OperatorCache(const Setup& setup, double tolerance, Kernel kernel)
    : setup_(setup),
      receiver_order_(sort_antennas(setup_.receivers, setup_.receiver_axes)),
      transmitter_order_(sort_transmitters(setup_)),
      tolerance_(tolerance),
      kernel_(kernel) {}

Matrix<Complex> OperatorCache::to_public(const Eigen::MatrixXcf& readings) const {
  Matrix<Complex> result(readings.rows(), readings.cols());
  for (Index t = 0; t < result.cols; ++t) {
    for (Index r = 0; r < result.rows; ++r)
      result(receiver_order_[r], transmitter_order_[t]) = readings(r, t);
  }
  return result;
}

std::shared_ptr<const OperatorCache> OperatorCache::with_conductors(
    const Conductors& conductors) const {
  if (conductors.is_empty()) return {std::shared_ptr<void>(), this};
  const std::lock_guard lock(mutex_);
  if (!with_conductors_ || with_conductors_->conductors_ != conductors) {
    auto operators = std::make_shared<OperatorCache>(setup_, tolerance_, kernel_);
    operators->setup_ = setup_;
    operators->receiver_order_ = receiver_order_;
    operators->transmitter_order_ = transmitter_order_;
    operators->conductors_ = conductors;
    with_conductors_ = std::move(operators);
  }
  return with_conductors_;
}

const ScatteringModel& OperatorCache::get_model(Index frequency, const Grid& grid) const {
  const auto find_cached = [&]() -> const ScatteringModel* {
    for (auto [entry, end] = models_.equal_range(frequency); entry != end; ++entry) {
      if (entry->second.get_grid() == grid) return &entry->second;
    }
    return nullptr;
  };
  std::unique_lock lock(mutex_);
  if (const ScatteringModel* cached = find_cached()) return *cached;
  // Built without the lock, so that frequencies are prepared in parallel.
  lock.unlock();
  StructureResponse structures = compute_wall_response(setup_, frequency, grid, tolerance_);
  conductors_.add_response(setup_, frequency, grid, structures);
  ScatteringModel model(setup_, frequency, grid, std::move(structures), tolerance_, kernel_);
  lock.lock();
  if (const ScatteringModel* cached = find_cached()) return *cached;
  return models_.emplace(frequency, std::move(model))->second;
}

std::optional<OperatorCache::DiscreteModel> OperatorCache::find_model(
    const Eigen::VectorXcf& contrast, const Grid& grid, Index frequency, Index pixel_count) const {
  constexpr double kMinPixelsPerWavelength = 5;
  constexpr double kMaxRefinedSize = 1024 * 1024;
  const double wavelength = compute_wavelength(setup_, frequency) / compute_max_index(contrast);
  const Index factor = choose_pixel_count(grid.pixel, wavelength, kMinPixelsPerWavelength);
  const auto make_result = [&](const Grid& field_grid, Resampler resampler) {
    const ScatteringModel& model = get_model(frequency, field_grid);
    return DiscreteModel{model, {std::move(resampler), model}};
  };
  if (factor == 1) {
    // Pulses are pixels of one value. The spectral kernel works on values at their centres.
    if (kernel_ == Kernel::pulse) return make_result(grid, {});
    const Grid field_grid =
        make_field_grid(grid, pixel_count > 0 ? pixel_count : get_longest_side(grid));
    return make_result(field_grid, Resampler::make_band_limited(grid, field_grid));
  }
  if (std::pow(factor * get_longest_side(grid), grid.get_rank()) > kMaxRefinedSize) return {};
  Grid fine = refine_grid(grid, factor);
  if (fine.radius) *fine.radius += grid.pixel;  // so that the boundary's pixels stay whole
  return make_result(fine, Resampler::make_area_average(grid, fine));
}

std::optional<Eigen::MatrixXcf> OperatorCache::compute_scattered_field(
    const Eigen::VectorXcf& contrast, const Grid& grid, Index frequency,
    const KrylovOptions& options, Index pixel_count) const {
  std::optional<DiscreteModel> found = find_model(contrast, grid, frequency, pixel_count);
  if (!found) return {};
  return found->model.compute_scattered_field(found->discretization.update(contrast), options);
}

std::optional<Eigen::MatrixXcf> OperatorCache::compute_object_field(const Maps& object,
                                                                    const Grid& grid,
                                                                    Index frequency,
                                                                    const KrylovOptions& options,
                                                                    Index pixel_count) const {
  const Eigen::VectorXcf contrast = compute_contrast(object, grid, setup_, frequency);
  const Conductors conductors = trace_conductors(object, grid);
  if (conductors.is_empty())
    return compute_scattered_field(contrast, grid, frequency, options, pixel_count);
  const Eigen::MatrixXcf own_field = conductors.compute_scattered_field(setup_, frequency);
  if (contrast.isZero(0)) return own_field;
  auto field = with_conductors(conductors)
                   ->compute_scattered_field(contrast, grid, frequency, options, pixel_count);
  if (field) *field += own_field;
  return field;
}

}  // namespace sparsetomo
