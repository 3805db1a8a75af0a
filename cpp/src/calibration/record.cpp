#include "calibration/record.hpp"

#include "calibration/antenna_terms.hpp"

namespace sparsetomo {
namespace {

bool is_valid_factor(Complex value) { return std::isfinite(std::abs(value)) && value != 0.0; }

void check_factors(const AntennaFactors& factors, const Setup& setup, std::string_view name) {
  if (factors.receivers.empty() && factors.transmitters.empty()) return;
  for (const auto& [values, count] : {std::pair{&factors.receivers, setup.receiver_count()},
                                      {&factors.transmitters, setup.transmitter_count()}}) {
    require(has_shape(*values, setup.frequency_count(), count) &&
                std::ranges::all_of(values->values, is_valid_factor),
            "the calibration's ", name, " must be finite and not 0, with shape (",
            setup.frequency_count(), ", ", count, ")");
  }
}

}  // namespace

void store_antenna_factors(const Eigen::ArrayXcd& values, const Setup& setup, Index frequency,
                           AntennaFactors& factors) {
  const Index receiver_count = setup.receiver_count();
  if (factors.receivers.empty()) {
    factors = {{setup.frequency_count(), receiver_count, 1},
               {setup.frequency_count(), setup.transmitter_count(), 1}};
  }
  std::copy(values.begin(), values.begin() + receiver_count, &factors.receivers(frequency, 0));
  std::copy(values.begin() + receiver_count, values.end(), &factors.transmitters(frequency, 0));
}

Eigen::ArrayXcd load_antenna_factors(const AntennaFactors& factors, const Setup& setup,
                                     Index frequency) {
  const Index receiver_count = setup.receiver_count();
  return Eigen::ArrayXcd::NullaryExpr(receiver_count + setup.transmitter_count(), [&](Index i) {
    if (factors.receivers.empty()) return Complex(1);
    return i < receiver_count ? factors.receivers(frequency, i)
                              : factors.transmitters(frequency, i - receiver_count);
  });
}

void check(const CalibrationRecord& record, const Setup& nominal) {
  check(record.setup);
  require(record.setup.frequencies == nominal.frequencies &&
              record.setup.receiver_count() == nominal.receiver_count() &&
              record.setup.transmitter_count() == nominal.transmitter_count() &&
              record.setup.transmitters.index() == nominal.transmitters.index(),
          "the calibration's setup has other frequencies or antennas than the measurement's");
  check_factors(record.gains, nominal, "gains");
  check_factors(record.drift, nominal, "drift");
  require(record.drift_tolerance >= 0 && record.drift_tolerance <= 1,
          "the calibration's drift_tolerance must be from 0 to 1, not ", record.drift_tolerance);
  require(record.gain_correction.empty() ||
              (std::ssize(record.gain_correction) == nominal.frequency_count() &&
               std::ranges::all_of(record.gain_correction, is_valid_factor)),
          "the calibration's gain_correction must be finite and not 0, with ",
          nominal.frequency_count(), " entries");
  if (!record.baseline.empty() || !record.drift.receivers.empty())
    check_shape(record.baseline, nominal, "the calibration's baseline");
  for (const Matrix<Complex>& baseline : record.baseline)
    require(to_array(baseline).allFinite(), "the calibration's baseline holds NaN or infinity");
  for (const auto& [indices, count] :
       {std::pair{&record.faulty_receivers, nominal.receiver_count()},
        {&record.faulty_transmitters, nominal.transmitter_count()}}) {
    for (const Index index : *indices)
      require(index >= 0 && index < count, "the calibration lists antenna index ", index,
              " as faulty, of ", count);
  }
  if (!record.rejected.empty()) check_shape(record.rejected, nominal, "the calibration's rejected");
}

Measurement apply_calibration(const Measurement& data, const CalibrationRecord& record) {
  check(data);
  check(record, data.setup);
  const Setup& setup = record.setup;
  Measurement corrected{setup, data.scattered, data.weights, data.grid, data.reference};
  if (record.baseline.empty()) return corrected;
  corrected.weights.resize(setup.frequency_count(),
                           {setup.receiver_count(), setup.transmitter_count(), 1});
  for (Index f = 0; f < setup.frequency_count(); ++f) {
    Eigen::ArrayXXcd field = to_array(data.scattered[f]);
    Eigen::ArrayXXd weights = to_array(corrected.weights[f]);
    if (!record.drift.receivers.empty()) {
      const Eigen::ArrayXXcd drift =
          expand_factors(load_antenna_factors(record.drift, setup, f), setup.receiver_count());
      const Eigen::ArrayXXcd baseline = to_array(record.baseline[f]);
      field = (field + baseline) / drift - baseline;
      // Dividing by a gain that fell amplifies the noise.
      weights *= compute_magnitude(drift).min(1.0);
    }
    if (!record.gain_correction.empty()) field *= record.gain_correction[f];
    if (!record.rejected.empty()) weights *= (to_array(record.rejected[f]) == 0).cast<double>();
    corrected.scattered[f] = to_matrix<Complex>(field);
    corrected.weights[f] = to_matrix<double>(weights);
  }
  return corrected;
}

}  // namespace sparsetomo
