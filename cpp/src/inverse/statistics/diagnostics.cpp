#include "inverse/statistics/diagnostics.hpp"

#include "calibration/antenna_layout.hpp"
#include "calibration/antenna_terms.hpp"
#include "geometry/morphology.hpp"
#include "kernels/dense.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

Eigen::Vector3f to_unit_vector(Point point) {
  return Eigen::Vector3f(point.x, point.y, point.z).normalized();
}

/// From `center` towards each transmitter, or against each plane wave.
std::vector<Eigen::Vector3f> list_source_directions(const Setup& setup, Point center) {
  std::vector<Eigen::Vector3f> directions;
  if (const auto* positions = setup.find_transmitter_positions()) {
    for (const Point position : *positions) directions.push_back(to_unit_vector(position - center));
  } else if (const auto* waves = std::get_if<PlaneWaves>(&setup.transmitters)) {
    for (const double angle : waves->angles)
      directions.push_back(-to_unit_vector({std::cos(angle), std::sin(angle)}));
  } else {
    for (const Point direction : std::get<VectorPlaneWaves>(setup.transmitters).directions)
      directions.push_back(-to_unit_vector(direction));
  }
  return directions;
}

/// A pair measures the object's spectrum at k (u_r + u_t), with u the directions to its antennas.
/// Values need the low spatial frequencies, which only transmission gives. Returns how evenly their
/// directions are spread: 1 for a full ring, and 0 for a single direction or none.
double compute_transmission_isotropy(const FrequencyData& frequency, Point center) {
  // In units of k. It is a scattering angle of 74 degrees.
  constexpr float kMaxSpatialFrequency = 1.2f;
  const Setup& setup = frequency.get_setup();
  const std::vector<Eigen::Vector3f> sources = list_source_directions(setup, center);
  Eigen::Matrix3f moments = Eigen::Matrix3f::Zero();
  for (Index r = 0; r < setup.receiver_count(); ++r) {
    const Eigen::Vector3f direction = to_unit_vector(setup.receivers[r] - center);
    for (Index t = 0; t < setup.transmitter_count(); ++t) {
      const Eigen::Vector3f sum = direction + sources[t];
      const float power = sum.squaredNorm();
      if (frequency.weights(r, t) > 0 && power > 1e-6f &&
          power < kMaxSpatialFrequency * kMaxSpatialFrequency)
        moments += sum * sum.transpose() / power;
    }
  }
  if (moments.trace() == 0) return 0;
  const int rank = setup.get_rank();
  return rank * decompose_hermitian(moments.topLeftCorner(rank, rank).cast<Complex32>()).values[0] /
         moments.trace();
}

/// A reciprocal pair counts once.
double count_independent_readings(const FrequencyData& frequency,
                                  const std::vector<Transceiver>& transceivers) {
  double count = frequency.count_readings();
  for (const Transceiver a : transceivers) {
    for (const Transceiver b : transceivers) {
      count -=
          0.5 * (a.receiver != b.receiver && frequency.weights(a.receiver, b.transmitter) > 0 &&
                 frequency.weights(b.receiver, a.transmitter) > 0);
    }
  }
  return count;
}

}  // namespace

void add_diagnosis(Result& result, std::string_view identifier, std::string_view message) {
  result.diagnoses.emplace_back(identifier);
  result.warnings.emplace_back(message);
}

double compute_edge_level(const Image& change, const Grid& grid) {
  const PixelMask region = compute_region_mask(grid);
  const Eigen::ArrayXf coverage = apply_box_filter(region.cast<float>(), grid, 1);
  const Eigen::ArrayXf level =
      apply_box_filter(change.array().abs2().sqrt(), grid, 1) / coverage.max(1e-3f);
  const float peak = region.select(level, 0).maxCoeff();
  return peak > 0 ? (region && coverage < 0.999f).select(level, 0).maxCoeff() / peak : 0;
}

void diagnose_sampling(const std::vector<FrequencyData>& frequencies, const Image& change,
                       const Grid& grid, Result& result) {
  constexpr double kMinIsotropy = 0.25;
  constexpr float kSupportLevel = 0.1f;
  // Position, size and value of two objects, twice over.
  constexpr double kMinValueCount = 20;
  const Eigen::ArrayXf power = change.array().abs2();
  if (!(power.sum() > 0)) return;
  Eigen::Vector3d centroid = Eigen::Vector3d::Zero();
  for (Index pixel = 0; pixel < grid.size(); ++pixel) {
    const Point position = get_position(grid, pixel);
    centroid += power[pixel] * Eigen::Vector3d(position.x, position.y, position.z);
  }
  centroid /= power.sum();
  const FrequencyData& fullest =
      *std::ranges::max_element(frequencies, {}, &FrequencyData::count_readings);
  if (const double isotropy =
          compute_transmission_isotropy(fullest, {centroid[0], centroid[1], centroid[2]});
      isotropy < kMinIsotropy) {
    add_diagnosis(result, "limited_aperture",
                  join("the aperture is too limited to determine the image: the directions of "
                       "transmission through the object have an isotropy of ",
                       std::round(100 * isotropy) / 100, ", below ", kMinIsotropy,
                       ". Edges that face the antennas may be right, but the values and the "
                       "interior come from the prior; see resolution_map"));
  }

  // The spectrum fills a disc or ball of radius 2k.
  const double pixels_per_wavelength = frequencies.front().wavelength / grid.pixel;
  const double cell_count = (power > kSupportLevel * kSupportLevel * power.maxCoeff()).count() *
                            (grid.get_rank() == 2 ? 4 * kPi : 32 * kPi / 3) /
                            std::pow(pixels_per_wavelength, grid.get_rank());
  const double required_count = std::max(cell_count / 2, kMinValueCount);
  const std::vector<Transceiver> transceivers = find_transceivers(fullest.get_setup());
  double reading_count = 0;
  for (const FrequencyData& frequency : frequencies) {
    reading_count += count_independent_readings(frequency, transceivers);
    if (2 * reading_count >= required_count) return;
  }
  add_diagnosis(
      result, "few_readings",
      join(reading_count,
           " independent readings cannot determine an image of this size, which needs at least ",
           std::ceil(required_count / 2), ": add antennas or frequencies"));
}

double compute_drift_fraction(const FrequencyData& frequency, const Eigen::MatrixXcf& residual,
                              const Eigen::MatrixXcf& total) {
  const Eigen::ArrayXXcd response = frequency.apply_weights(total).cast<Complex>();
  const Eigen::ArrayXXcd overlap = response.conjugate() * residual.cast<Complex>().array();
  const Eigen::ArrayXcd sums = sum_per_antenna(overlap);
  const Eigen::ArrayXcd drift = AntennaTermSolver(response.abs2()).solve(sums);
  const double explained = (sums.conjugate() * drift).sum().real() / residual.squaredNorm();
  const double by_chance = double(sums.size()) / frequency.count_readings();
  return by_chance < 0.5 ? (explained - by_chance) / (1 - by_chance) : 0;
}

}  // namespace sparsetomo
