#include "inverse/objective/calibration_nuisance.hpp"

#include <numbers>

#include "calibration/residual_corrections.hpp"

namespace sparsetomo {
namespace {

// The elimination is dense, in the antennas and across the frequencies. Beyond the second limit,
// neighbouring frequencies share their parameters.
constexpr Index kMaxPortCount = 64;
constexpr Index kMaxParameterCount = 400;

class CalibrationNuisance final : public NuisanceModel {
 public:
  CalibrationNuisance(const Scan& scan, double drift_deviation)
      : operators_(*scan.operators), record_(*scan.calibration) {
    const auto is_faulty = make_fault_mask(record_);
    const auto add_port = [&](Index port) {
      deviations_.push_back(is_faulty[port] ? kFaultyDriftDeviation : drift_deviation);
    };
    for (const Index r : operators_.get_receiver_order()) add_port(r);
    for (const Index t : operators_.get_transmitter_order())
      add_port(record_.setup.receiver_count() + t);
    group_size_ = 2 * std::ssize(deviations_);
    group_count_ = std::min(record_.setup.frequency_count(), kMaxParameterCount / group_size_);
  }

  Index get_parameter_count() const override { return group_count_ * group_size_; }

  Jacobian compute_jacobian(const ResidualBlock& block) const override {
    const FrequencyData& frequency = block.frequency;
    if (frequency.operators != &operators_) return {};
    const std::vector<double>& all = record_.setup.frequencies;
    const Index rank =
        std::ranges::count_if(all, [&](double other) { return other < frequency.frequency; });
    const Index first = rank * group_count_ / std::ssize(all) * group_size_;
    Jacobian jacobian{{}, Eigen::MatrixXcf::Zero(block.predicted.size(), group_size_)};
    for (Index i = 0; i < group_size_; ++i) jacobian.parameters.push_back(first + i);

    const Eigen::MatrixXcf total =
        block.predicted +
        operators_.to_internal(record_.baseline[frequency.index]).cast<Complex32>();
    const Index receiver_count = total.rows();
    for (Index port = 0; port < std::ssize(deviations_); ++port) {
      auto column = jacobian.columns.col(port).reshaped(receiver_count, total.cols());
      if (port < receiver_count) {
        column.row(port) = deviations_[port] * total.row(port);
      } else {
        column.col(port - receiver_count) = deviations_[port] * total.col(port - receiver_count);
      }
    }
    // The real parts, then the imaginary ones, each with half of the variance.
    jacobian.columns.leftCols(group_size_ / 2) /= std::numbers::sqrt2_v<float>;
    jacobian.columns.rightCols(group_size_ / 2) =
        Complex32(0, 1) * jacobian.columns.leftCols(group_size_ / 2);
    return jacobian;
  }

 private:
  const OperatorCache& operators_;
  const CalibrationRecord& record_;
  /// The receivers, then the transmitters, in the order of `operators_`.
  std::vector<float> deviations_;
  Index group_size_, group_count_;
};

}  // namespace

double choose_drift_deviation(const CalibrationRecord& record) {
  if (record.setup.receiver_count() + record.setup.transmitter_count() > kMaxPortCount) return 0;
  return std::max(record.drift_tolerance, compute_drift_change(record, {}));
}

std::shared_ptr<const NuisanceModel> make_calibration_nuisance(const Scan& scan) {
  if (!scan.uncorrected) return nullptr;
  const double deviation = choose_drift_deviation(*scan.calibration);
  if (deviation == 0) return nullptr;
  return std::make_shared<CalibrationNuisance>(scan, deviation);
}

}  // namespace sparsetomo
