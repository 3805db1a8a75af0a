#include "calibration/residual_corrections.hpp"

#include <numbers>

#include "calibration/antenna_terms.hpp"
#include "calibration/record.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// The drift of the antennas has a Student's t prior with this many degrees of freedom.
constexpr double kPriorDegreesOfFreedom = 2;
// The residuals have a Cauchy loss, which halves the weight at this many variances.
constexpr double kCauchyVariances = 9;
// Model error has heavier tails than noise, so the threshold is above that of reciprocity.
constexpr double kOutlierVariances = 50;
// The prediction is no more exact than this fraction of the scattered field.
constexpr double kMinRelativeError = 0.003;
// Drift has to explain this many times the residual that as many arbitrary parameters would.
constexpr double kMinDriftSignificance = 2.5;
// In standard deviations of the other antennas' drift, and of the estimate.
constexpr double kFaultThreshold = 4.5;
// The prior is estimated from at most this many frequencies.
constexpr Index kMaxPriorFrequencies = 8;

/// scattered + baseline = drift_r drift_t (predicted / gain + baseline), at one frequency.
class DriftFit {
 public:
  DriftFit(const Measurement& data, Index f, const Matrix<Complex>& predicted)
      : frequency(f),
        baseline_(to_array(data.calibration->baseline[f])),
        total_(to_array(data.scattered[f]) + baseline_),
        predicted_(to_array(predicted)),
        precision_(data.weights.empty() ? Eigen::ArrayXXd::Ones(total_.rows(), total_.cols()).eval()
                                        : to_array(data.weights[f]).square().eval()),
        fits_gain_(data.calibration->model == Calibration::multipath) {
    drift.setOnes(total_.rows() + total_.cols());
    min_variance_ = std::max(
        kMinRelativeError * kMinRelativeError *
            compute_quantile(precision_ * (total_ - baseline_).abs2(), precision_ > 0, 0.75),
        1e-200);
    update_residual();
    if (fits_gain_) update_gain();
    initial_residual_ = squared_residual_;
  }

  /// One reweighted Gauss-Newton step under these prior variances.
  void update_drift(const Eigen::ArrayXd& prior_variances) {
    const Eigen::ArrayXXd precision = compute_robust_precision();
    const Eigen::ArrayXXcd model = compute_model();
    const Eigen::ArrayXXcd gradient = precision * model.conjugate() * (total_ - model);
    const AntennaTermSolver solver(precision * model.abs2(), prior_variances.inverse());
    const Eigen::ArrayXcd step =
        solver.solve(sum_per_antenna(gradient) - drift.log() / prior_variances);
    drift *= (step / step.abs2().sqrt().max(1.0)).exp();
    drift_variances = solver.compute_variances();
    parameter_count = (1 - drift_variances / prior_variances).sum();
    update_residual();
    if (fits_gain_) update_gain();
  }

  void reset_drift() {
    drift.setOnes();
    update_residual();
  }

  /// The reduction of the robust chi squared that the drift achieves.
  double compute_explained_chi_squared() const {
    const double scale = kCauchyVariances * variance_;
    return kCauchyVariances *
           ((scale + initial_residual_) / (scale + squared_residual_)).log().sum();
  }

  BoolArray find_outliers() const { return squared_residual_ > kOutlierVariances * variance_; }
  BoolArray get_mask() const { return precision_ > 0; }

  Index frequency;
  Eigen::ArrayXcd drift{};
  Eigen::ArrayXd drift_variances{};
  /// The effective number of drift parameters.
  double parameter_count = 0;
  Complex inverse_gain = 1;

 private:
  Eigen::ArrayXXcd compute_model() const {
    return expand_factors(drift, total_.rows()) * (inverse_gain * predicted_ + baseline_);
  }

  Eigen::ArrayXXd compute_robust_precision() const {
    return precision_ / (variance_ + squared_residual_ / kCauchyVariances);
  }

  void update_residual() {
    squared_residual_ = precision_ * (total_ - compute_model()).abs2();
    const double count = get_mask().count();
    const double median = compute_quantile(squared_residual_, get_mask(), 0.5);
    // Reciprocal readings share their model error, so each parameter counts twice.
    const double inflation = count / std::max(count - 2 * parameter_count, count / 4);
    variance_ = std::max(inflation * median / std::numbers::ln2, min_variance_);
  }

  void update_gain() {
    const Eigen::ArrayXXd precision = compute_robust_precision();
    const double ridge = 1 / (kCommonGainDeviation * kCommonGainDeviation);
    const Complex overlap = (precision * predicted_.conjugate() * (total_ - compute_model())).sum();
    inverse_gain +=
        (overlap - ridge * (inverse_gain - 1.0)) / ((precision * predicted_.abs2()).sum() + ridge);
    update_residual();
  }

  Eigen::ArrayXXcd baseline_, total_, predicted_;
  Eigen::ArrayXXd precision_;
  bool fits_gain_;
  /// Weighted.
  Eigen::ArrayXXd squared_residual_{}, initial_residual_{};
  double variance_ = 0, min_variance_ = 0;
};

struct DriftPrior {
  Eigen::ArrayXd variances;
  Eigen::Array<bool, Eigen::Dynamic, 1> is_faulty;
};

/// Expectation maximization from a wide prior, so that a faulty antenna can stand out.
DriftPrior estimate_drift_prior(std::vector<DriftFit> fits, double tolerance) {
  constexpr int kIterationCount = 8;
  const Index antenna_count = fits[0].drift.size();
  const double frequency_count = fits.size();
  DriftPrior prior{Eigen::ArrayXd::Constant(antenna_count, std::pow(kFaultyDriftDeviation, 2)), {}};
  double typical = tolerance * tolerance;
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    Eigen::ArrayXd power = Eigen::ArrayXd::Zero(antenna_count), uncertainty = power;
    for (DriftFit& fit : fits) {
      fit.update_drift(prior.variances);
      power += fit.drift.log().abs2() / frequency_count;
      uncertainty += fit.drift_variances / frequency_count;
    }
    const Eigen::ArrayXd moments = power + uncertainty;
    // In the first iterations the moments still reflect the wide prior.
    if (iteration >= 3)
      typical = std::max(compute_quantile({moments.begin(), moments.end()}, 0.5), 1e-10);
    prior.variances = (kPriorDegreesOfFreedom * typical + frequency_count * moments) /
                      (kPriorDegreesOfFreedom + frequency_count);
    prior.is_faulty = power > kFaultThreshold * kFaultThreshold *
                                  uncertainty.max(std::max(typical, tolerance * tolerance));
  }
  return prior;
}

/// Fits the drift, and returns which antennas are faulty. Resets it if it is not significant.
Eigen::Array<bool, Eigen::Dynamic, 1> fit_drift(std::vector<DriftFit>& fits, double tolerance,
                                                bool& is_significant) {
  const Index sample_count = std::min(std::ssize(fits), kMaxPriorFrequencies);
  std::vector<DriftFit> sample;
  for (Index i = 0; i < sample_count; ++i)
    sample.push_back(fits[(2 * i + 1) * fits.size() / (2 * sample_count)]);
  const DriftPrior prior = estimate_drift_prior(std::move(sample), tolerance);
  parallel_for(std::ssize(fits), [&](Index i) {
    for (int iteration = 0; iteration < (prior.is_faulty.any() ? 5 : 2); ++iteration)
      fits[i].update_drift(prior.variances);
  });
  double explained = 0, parameter_count = 0;
  for (const DriftFit& fit : fits) {
    explained += fit.compute_explained_chi_squared();
    parameter_count += fit.parameter_count;
  }
  is_significant =
      prior.is_faulty.any() || explained > kMinDriftSignificance * (parameter_count + 4);
  for (Index i = 0; !is_significant && i < std::ssize(fits); ++i) fits[i].reset_drift();
  return prior.is_faulty;
}

}  // namespace

CalibrationRecord estimate_corrections(const Measurement& data, const FieldData& predicted) {
  CalibrationRecord record = *data.calibration;
  const Setup& setup = data.setup;
  const Index receiver_count = setup.receiver_count();
  std::vector<DriftFit> fits;
  for (Index f = 0; f < setup.frequency_count(); ++f) {
    if (predicted[f].empty()) continue;
    if (DriftFit fit(data, f, predicted[f]); fit.get_mask().any()) fits.push_back(std::move(fit));
  }
  if (fits.empty()) return record;
  std::ranges::stable_sort(fits, {},
                           [&](const DriftFit& fit) { return setup.frequencies[fit.frequency]; });

  record.drift = {};
  bool has_drift = false;
  auto is_faulty = make_fault_mask(record);
  if (record.drift_tolerance > 0) is_faulty = fit_drift(fits, record.drift_tolerance, has_drift);
  record.rejected.resize(setup.frequency_count(), {receiver_count, setup.transmitter_count()});
  if (record.model == Calibration::multipath)
    record.gain_correction.assign(setup.frequency_count(), 1);
  Eigen::ArrayXd rejected_counts = Eigen::ArrayXd::Zero(is_faulty.size()),
                 reading_counts = rejected_counts;
  for (const DriftFit& fit : fits) {
    const Index f = fit.frequency;
    if (has_drift) store_antenna_factors(fit.drift, setup, f, record.drift);
    if (record.model == Calibration::multipath) record.gain_correction[f] = 1.0 / fit.inverse_gain;
    const BoolArray rejected = to_array(record.rejected[f]) != 0 || fit.find_outliers();
    record.rejected[f] = to_matrix<std::uint8_t>(rejected);
    rejected_counts += sum_per_antenna(rejected.cast<double>());
    reading_counts += sum_per_antenna((rejected || fit.get_mask()).cast<double>());
  }
  record.faulty_receivers.clear();
  record.faulty_transmitters.clear();
  for (Index i = 0; i < is_faulty.size(); ++i) {
    if (!is_faulty[i] && 2 * rejected_counts[i] <= reading_counts[i]) continue;
    if (i < receiver_count) record.faulty_receivers.push_back(i);
    if (i >= receiver_count) record.faulty_transmitters.push_back(i - receiver_count);
  }
  return record;
}

CalibrationRecord keep_faulty_antennas(const Measurement& data, const CalibrationRecord& estimate) {
  CalibrationRecord record = *data.calibration;
  const auto is_faulty = make_fault_mask(estimate);
  if (!is_faulty.any()) return record;
  record.faulty_receivers = estimate.faulty_receivers;
  record.faulty_transmitters = estimate.faulty_transmitters;
  for (Index f = 0; f < data.setup.frequency_count(); ++f) {
    const Eigen::ArrayXcd drift = load_antenna_factors(estimate.drift, data.setup, f);
    store_antenna_factors(is_faulty.select(drift, Complex(1)), data.setup, f, record.drift);
  }
  return record;
}

double compute_drift_change(const CalibrationRecord& record, const AntennaFactors& other) {
  std::vector<double> changes;
  for (Index f = 0; f < record.setup.frequency_count(); ++f) {
    for (const Complex change :
         Eigen::ArrayXcd(load_antenna_factors(record.drift, record.setup, f) -
                         load_antenna_factors(other, record.setup, f)))
      changes.push_back(std::abs(change));
  }
  return compute_quantile(std::move(changes), 0.5);
}

Eigen::Array<bool, Eigen::Dynamic, 1> make_fault_mask(const CalibrationRecord& record) {
  const Index receiver_count = record.setup.receiver_count();
  Eigen::Array<bool, Eigen::Dynamic, 1> mask;
  mask.setZero(receiver_count + record.setup.transmitter_count());
  for (const Index r : record.faulty_receivers) mask[r] = true;
  for (const Index t : record.faulty_transmitters) mask[receiver_count + t] = true;
  return mask;
}

}  // namespace sparsetomo
