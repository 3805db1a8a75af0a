// The region is where the data, focused back as in a delay-and-sum radar, have their energy. It
// then grows until the data hold nothing that only currents outside it could radiate.
#include "inverse/choose_grid.hpp"

#include <algorithm>

#include "geometry/point_vector.hpp"
#include "inverse/problem.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "kernels/dense.hpp"
#include "physics/antenna_model.hpp"
#include "physics/constants.hpp"
#include "physics/green_kernel.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"
#include "sparsetomo/calibrate.hpp"

namespace sparsetomo {
namespace {

// What a grid adds to the side of the bounding box, in the longest wavelengths.
constexpr double kMargin = 0.5;

/// Limits on the grids of one rank.
struct GridLimits {
  double pixels_per_wavelength;
  Index min_pixel_count, max_pixel_count;
  /// Of the search region, in the longest wavelengths.
  double max_extent;
};

GridLimits get_limits(int rank) {
  return rank == 2 ? GridLimits{10, 32, 256, 32} : GridLimits{8, 16, 48, 8};
}

/// A square or a cube, or else the disc or ball within it.
Grid make_region(int rank, Index pixel_count, double side, Point center, bool is_round) {
  Grid grid =
      rank == 2 ? Grid::square(pixel_count, side, center) : Grid::cube(pixel_count, side, center);
  if (is_round) grid.radius = side / 2;
  return grid;
}

/// In front of a linear or planar array: on the side of the origin, or else of the positive axis.
Grid find_frontal_region(const Setup& setup, const Eigen::Vector3d& centroid,
                         Eigen::Vector3d normal, double length, double wavelength) {
  Index axis = 0;
  normal.cwiseAbs().maxCoeff(&axis);
  const double origin_depth = -normal.dot(centroid);
  if ((std::abs(origin_depth) > 1e-3 * length ? origin_depth : normal[axis]) < 0) normal = -normal;
  double standoff = 0;
  for (const Point position : list_antenna_positions(setup))
    standoff = std::max(standoff, normal.dot(to_vector(position) - centroid));
  standoff += std::min(wavelength / 4, length / 8);
  const double side =
      std::min(std::max({length, 2 * (std::abs(origin_depth) - standoff), wavelength}),
               get_limits(setup.get_rank()).max_extent * wavelength);
  const double depth = std::max(standoff + side / 2 * normal.lpNorm<1>(), std::abs(origin_depth));
  return make_region(setup.get_rank(), 1, side, to_point(centroid + depth * normal), false);
}

/// The region in which the antennas can locate an object.
Grid find_search_region(const Setup& setup, double wavelength) {
  constexpr double kClearanceFraction = 0.85;
  // The variance of the positions across an array over that along it.
  constexpr double kMaxFlatness = 0.01;
  const int rank = setup.get_rank();
  const std::vector<Point> positions = list_antenna_positions(setup);
  Eigen::Vector3d centroid = Eigen::Vector3d::Zero(), receiver_centroid = centroid;
  for (const Point position : positions) centroid += to_vector(position) / positions.size();
  for (const Point position : setup.receivers)
    receiver_centroid += to_vector(position) / setup.receiver_count();
  Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
  double length = 0;
  for (const Point position : positions) {
    const Eigen::Vector3d offset = to_vector(position) - centroid;
    covariance += offset * offset.transpose();
    length = std::max(length, 2 * offset.norm());
  }
  const auto compute_gap = [&](const Eigen::Vector3d& center) {
    double gap = INFINITY;
    for (const Point position : positions)
      gap = std::min(gap, (to_vector(position) - center).norm());
    return gap;
  };
  const auto [variances, axes] =
      decompose_hermitian(covariance.topLeftCorner(rank, rank).cast<Complex32>());
  // A ring about a volume is flat too, but leaves its centre clear.
  if (variances[0] < kMaxFlatness * variances[rank - 1] &&
      (rank == 2 || compute_gap(centroid) < length / 4)) {
    Eigen::Vector3d normal = Eigen::Vector3d::Zero();
    Index largest = 0;
    axes.col(0).cwiseAbs2().maxCoeff(&largest);
    for (int axis = 0; axis < rank; ++axis)
      normal[axis] = (axes(axis, 0) / axes(largest, 0)).real();
    normal.normalize();
    return find_frontal_region(setup, centroid, normal, length, wavelength);
  }
  Eigen::Vector3d center = Eigen::Vector3d::Zero();
  for (const Eigen::Vector3d& candidate : {receiver_centroid, centroid}) {
    if (compute_gap(candidate) > 1.001 * compute_gap(center)) center = candidate;
  }
  require(compute_gap(center) > 0,
          "give a grid: the antennas leave no clear region to choose one in");
  // N antennas on a ring sample the fields of a disc of radius N / (2k), and alias beyond twice
  // that.
  const double antenna_count = std::max(setup.receiver_count(), setup.transmitter_count());
  const double sampled_radius =
      rank == 2 ? antenna_count / (3 * kPi) : std::sqrt(antenna_count) / 4;
  const double radius =
      std::min(kClearanceFraction * compute_gap(center),
               std::clamp(sampled_radius, 1.0, get_limits(rank).max_extent / 2) * wavelength);
  return make_region(rank, 1, 2 * radius, to_point(center), true);
}

/// |J^H W weighted_data| in the empty background, over each pixel's sensitivity.
Eigen::ArrayXf compute_focused_image(const FrequencyData& frequency,
                                     const Eigen::MatrixXcf& weighted_data, const Grid& grid) {
  const Setup& setup = frequency.get_setup();
  const auto antennas = make_antenna_model(setup, frequency.index, &grid);
  const Eigen::MatrixXcf data = frequency.apply_weights(weighted_data).adjoint();
  const Eigen::MatrixXf weights = frequency.weights.cwiseAbs2().transpose();
  Eigen::ArrayXf image = Eigen::ArrayXf::Zero(grid.size());
  parallel_for(grid.get_row_count(), [&](Index row) {
    std::vector<Point> points;
    for (Index ix = 0; ix < grid.nx; ++ix) points.push_back(grid.position(row, ix));
    const auto evaluate_ports = [&](Index first, Index count) {
      Eigen::MatrixXcf fields(count_field_components(setup) * grid.nx, count);
      for (Index i = 0; i < count; ++i)
        fields.col(i) = antennas->evaluate_field(first + i, points).cast<Complex32>();
      return fields;
    };
    const Eigen::MatrixXcf sent = evaluate_ports(0, data.rows()),
                           received = evaluate_ports(data.rows(), data.cols());
    const Eigen::VectorXcf overlap =
        multiply_matrices(sent, data).cwiseProduct(received).rowwise().sum();
    const Eigen::VectorXf power = multiply_real_matrices(sent.cwiseAbs2(), weights)
                                      .cwiseProduct(received.cwiseAbs2())
                                      .rowwise()
                                      .sum();
    for (Index ix = 0; ix < grid.nx; ++ix) {
      const auto components = Eigen::seq(ix, Eigen::last, grid.nx);
      const float sensitivity = power(components).sum();
      if (grid.contains(row, ix) && sensitivity > 0)
        image[row * grid.nx + ix] = std::abs(overlap(components).sum()) / std::sqrt(sensitivity);
    }
  });
  return image;
}

class GridSearch {
 public:
  explicit GridSearch(const Measurement& data)
      : data_(data.calibration ? apply_calibration(data, *data.calibration) : data),
        operators_(data_.setup, 3e-3),
        limits_(get_limits(data.setup.get_rank())),
        is_calibrated_(data.calibration) {
    data_.reference.reset();
    const Scan scan{&data_, &operators_};
    frequencies_ = make_frequency_data({&scan, 1}, Material({&data_.setup, 1}));
    longest_ =
        frequencies_.empty() ? compute_wavelength(data_.setup, 0) : frequencies_.front().wavelength;
    shortest_ = frequencies_.empty() ? longest_ : frequencies_.back().wavelength;
    region_ = find_search_region(data_.setup, longest_);
  }

  Grid make_widest_grid() const {
    return make_grid(get_extent(region_), region_.center, region_.radius.has_value());
  }

  Grid find_tightest_grid() {
    constexpr float kObjectLevel = 0.3f, kRemainderLevel = 0.8f;
    // A remainder shows an object if its peak exceeds these multiples of its standard deviation,
    // and of the peak of the data, which the span of a region reproduces only so exactly.
    constexpr float kMinPeakRatio = 4, kMinRemainder = 0.006f;
    constexpr int kMaxExtensionCount = 4;
    // Focusing ignores a wall's reflections.
    if (frequencies_.empty() || data_.setup.enclosure.index() > 0) return make_widest_grid();
    search_ = make_region(
        region_.get_rank(),
        std::max(limits_.min_pixel_count, choose_pixel_count(get_extent(region_), longest_, 5)),
        get_extent(region_), region_.center, region_.radius.has_value());
    // Side lobes move with frequency and objects do not, so a few frequencies are averaged.
    Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(search_.size());
    float lowest_peak = 0;
    for (Index i = 0; i < std::min<Index>(3, std::ssize(frequencies_)); ++i) {
      const FrequencyData& frequency = frequencies_[i];
      const Eigen::ArrayXf image =
          compute_focused_image(frequency, frequency.apply_weights(frequency.data), search_);
      if (i == 0) lowest_peak = image.maxCoeff();
      sum += image / std::max(image.maxCoeff(), 1e-30f);
    }
    std::optional<Grid> grid = extend_box(sum, kObjectLevel);
    for (int extension = 0; grid && extension < kMaxExtensionCount; ++extension) {
      const FrequencyData& lowest = frequencies_.front();
      const Index pixel_count =
          std::max<Index>(12, choose_pixel_count(get_extent(*grid), longest_, 4));
      // The span of a region reaches well beyond it, so most of the margin is left out, unless it
      // has to absorb the model error of a calibrated scan.
      const double excluded = is_calibrated_ ? 0 : 0.8 * kMargin * longest_;
      const Grid core = make_region(grid->get_rank(), pixel_count, get_extent(*grid) - excluded,
                                    grid->center, false);
      const auto [remainder, dimension] = compute_nonradiating_part(lowest, lowest.get_model(core));
      if (dimension == 0) break;
      const Eigen::ArrayXf image = compute_focused_image(lowest, remainder, search_);
      const float deviation = remainder.norm() / std::sqrt(float(dimension));
      if (image.maxCoeff() <= std::max(kMinPeakRatio * deviation, kMinRemainder * lowest_peak))
        break;
      const std::optional<Grid> previous = std::exchange(grid, extend_box(image, kRemainderLevel));
      // Model error also leaves a remainder, and must not cost the highest frequencies.
      if (grid.value_or(make_widest_grid()).nx == limits_.max_pixel_count) return *previous;
      if (grid == previous) break;
    }
    return grid.value_or(make_widest_grid());
  }

 private:
  Grid make_grid(double side, Point center, bool is_round) const {
    const Index pixel_count =
        (choose_pixel_count(side, shortest_, limits_.pixels_per_wavelength) + 7) / 8 * 8;
    return make_region(region_.get_rank(),
                       std::clamp(pixel_count, limits_.min_pixel_count, limits_.max_pixel_count),
                       side, center, is_round);
  }

  /// Adds the pixels above a fraction of the peak to the bounding box. Returns the square or cube
  /// about the box, if it fits into the search region.
  std::optional<Grid> extend_box(const Eigen::ArrayXf& image, float fraction) {
    for (const Index pixel : list_pixels(image >= fraction * image.maxCoeff())) {
      lower_ = lower_.cwiseMin(to_vector(get_position(search_, pixel)));
      upper_ = upper_.cwiseMax(to_vector(get_position(search_, pixel)));
    }
    const double side = (upper_ - lower_).maxCoeff() + kMargin * longest_,
                 max_offset = (get_extent(region_) - side) / 2;
    if (max_offset <= 0) return {};
    Eigen::Vector3d offset = (lower_ + upper_) / 2 - to_vector(region_.center);
    if (!region_.radius) offset = offset.cwiseMax(-max_offset).cwiseMin(max_offset);
    Eigen::Vector3d corner = offset.cwiseAbs();
    for (int axis = 0; axis < region_.get_rank(); ++axis) corner[axis] += side / 2;
    if (region_.radius && corner.norm() > *region_.radius) return {};
    return make_grid(side, to_point(to_vector(region_.center) + offset), false);
  }

  Measurement data_;
  OperatorCache operators_;
  GridLimits limits_;
  bool is_calibrated_;
  std::vector<FrequencyData> frequencies_;
  double longest_, shortest_;
  Grid region_, search_;
  Eigen::Vector3d lower_ = Eigen::Vector3d::Constant(INFINITY), upper_ = -lower_;
};

}  // namespace

Grid choose_widest_grid(const Measurement& data) { return GridSearch(data).make_widest_grid(); }

Grid choose_grid(const Measurement& data, const Hooks& hooks) {
  const RunScope scope(hooks);
  check(data);
  return GridSearch(data).find_tightest_grid();
}

}  // namespace sparsetomo
