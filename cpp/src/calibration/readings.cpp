#include "calibration/readings.hpp"

#include "runtime/threads.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {
namespace {

// No analyser spans 140 dB within one scan. Files in decibels cannot hold a zero, and write
// about -200 dB for a pair that was not measured.
constexpr double kPlaceholderLevel = 1e-7;

Eigen::ArrayXXcd convert_readings(const Matrix<Complex>& values, const BoolArray& mask,
                                  TimeConvention time_convention, std::string_view name,
                                  double frequency) {
  Eigen::ArrayXXcd converted = Eigen::ArrayXXcd::Zero(values.rows, values.cols);
  for (Index r = 0; r < values.rows; ++r) {
    for (Index t = 0; t < values.cols; ++t) {
      if (!mask(r, t)) continue;
      const Complex value = values(r, t);
      require(std::isfinite(value.real()) && std::isfinite(value.imag()), name,
              " holds NaN or infinity for receiver ", r + 1, " and transmitter ", t + 1,
              " (counted from 1) at ", frequency, " Hz: mask the pair if it was not measured");
      converted(r, t) = time_convention == TimeConvention::plus_jwt ? std::conj(value) : value;
    }
  }
  return converted;
}

void mask_placeholders(RawReadings& readings) {
  const Eigen::ArrayXXd magnitude = readings.incident.abs();
  const Eigen::ArrayXXd is_measured =
      (magnitude.min(readings.total.abs()) > kPlaceholderLevel * magnitude.maxCoeff())
          .cast<double>();
  readings.total *= is_measured;
  readings.incident *= is_measured;
  readings.weights *= is_measured;
}

}  // namespace

std::vector<RawReadings> collect_readings(const Setup& setup, const FieldData& total,
                                          const FieldData& incident, TimeConvention time_convention,
                                          const CalibrateOptions& options) {
  check(setup);
  check_shape(total, setup, "total");
  check_shape(incident, setup, "incident");
  if (!options.weights.empty()) check_shape(options.weights, setup, "weights");
  require(options.grid || !options.reference, "reference needs a grid to lie on");
  if (options.reference) check(*options.reference, *options.grid, "reference");

  const FieldData empty_fields = incident_field(setup);
  const FieldData reference_fields =
      options.reference ? simulate(*options.reference, *options.grid, setup).scattered
                        : FieldData();
  std::vector<RawReadings> collected;
  for (Index f = 0; f < setup.frequency_count(); ++f) {
    throw_if_cancelled();
    RawReadings readings{.frequency = f, .empty_field = to_array(empty_fields[f])};
    readings.reference_field.setZero(setup.receiver_count(), setup.transmitter_count());
    if (options.reference) readings.reference_field = to_array(reference_fields[f]);
    readings.weights.setOnes(setup.receiver_count(), setup.transmitter_count());
    if (!options.weights.empty()) readings.weights = to_array(options.weights[f]);
    require(readings.weights.allFinite() && readings.weights.minCoeff() >= 0,
            "weights must be finite and not negative");
    // The modelled field is 0 for a reflection.
    readings.weights *= (readings.empty_field != Complex(0)).cast<double>();
    const BoolArray mask = readings.get_mask();
    const double frequency = setup.frequencies[f];
    readings.total = convert_readings(total[f], mask, time_convention, "total", frequency);
    readings.incident = convert_readings(incident[f], mask, time_convention, "incident", frequency);
    mask_placeholders(readings);
    if (readings.get_mask().any()) collected.push_back(std::move(readings));
  }
  require(!collected.empty(),
          "total and incident hold no measured pair: each one is zero, masked or a reflection");
  std::ranges::stable_sort(collected, {}, [&](const RawReadings& readings) {
    return setup.frequencies[readings.frequency];
  });
  return collected;
}

Setup select_frequencies(const Setup& setup, const std::vector<RawReadings>& readings) {
  Setup selected = setup;
  for (auto* values : {&selected.frequencies, &selected.background.permittivity,
                       &selected.background.conductivity}) {
    const std::vector<double> all = std::exchange(*values, {});
    for (const RawReadings& entry : readings)
      values->push_back(all[all.size() == 1 ? 0 : entry.frequency]);
  }
  return selected;
}

void update_empty_fields(const Setup& setup, std::vector<RawReadings>& readings) {
  const FieldData fields = incident_field(select_frequencies(setup, readings));
  for (Index i = 0; i < std::ssize(readings); ++i) readings[i].empty_field = to_array(fields[i]);
}

double compute_quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return 0;
  const auto position = values.begin() + static_cast<Index>(fraction * values.size());
  std::ranges::nth_element(values, position);
  return *position;
}

double compute_quantile(const Eigen::ArrayXXd& values, const BoolArray& mask, double fraction) {
  std::vector<double> selected;
  selected.reserve(values.size());
  for (Index i = 0; i < values.size(); ++i) {
    if (mask(i)) selected.push_back(values(i));
  }
  return compute_quantile(std::move(selected), fraction);
}

Eigen::ArrayXXcd divide_or_zero(const Eigen::ArrayXXcd& numerator,
                                const Eigen::ArrayXXcd& denominator) {
  return numerator.binaryExpr(denominator,
                              [](Complex a, Complex b) { return b == 0.0 ? Complex(0) : a / b; });
}

}  // namespace sparsetomo
