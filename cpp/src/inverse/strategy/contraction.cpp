// The contraction integral equation (Zhong, Lambert, Lesselier and Chen 2016). With
// R = b chi / (b chi + 1), the equation J = chi E becomes b J = R T, where T = E^i + G_D J + b J.
// R stays below 1 however strong the object, which makes the problem far less nonlinear.
// Each iteration fits R to J pixel by pixel, and then takes a Polak-Ribiere step in J on
//   |b J - R T|^2 / |E^i|^2 + |W (G_S J - E^s)|^2 / |W E^s|^2,
// restricted to a number of cosine modes that grows as the iterations go on.
#include "inverse/strategy/contraction.hpp"

#include <algorithm>

#include "inverse/objective/back_propagation.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

/// The projection on the cosines of up to `cutoff` half periods a pixel.
Eigen::MatrixXf make_low_pass_matrix(Index pixel_count, double cutoff) {
  const Index mode_count = std::clamp<Index>(std::lround(cutoff * pixel_count), 1, pixel_count);
  const Eigen::MatrixXf cosines =
      Eigen::MatrixXf::NullaryExpr(mode_count, pixel_count, [&](Index m, Index i) {
        return float(std::sqrt((m ? 2.0 : 1.0) / pixel_count) *
                     std::cos(kPi * m * (i + 0.5) / pixel_count));
      });
  return multiply_transposed(cosines, cosines);
}

/// At most 32 transmitters, spread evenly: more add cost but hardly any information.
std::vector<Index> select_transmitters(Index count) {
  std::vector<Index> selected(std::min<Index>(count, 32));
  for (Index i = 0; i < std::ssize(selected); ++i) selected[i] = i * count / std::ssize(selected);
  return selected;
}

class ContractionIteration {
 public:
  ContractionIteration(const Problem& problem, const FrequencyData& frequency, const Grid& grid,
                       bool lossy)
      : model_(frequency.get_model(grid)),
        contrast_map_(frequency.contrast_map),
        bounds_(make_image_bounds(problem, grid, lossy)),
        lossy_(lossy),
        // R has a pole at chi = -1 / b, which must stay beyond the lowest possible contrast.
        b_(std::min(2.0, 0.8 / std::max(1e-3f, std::abs(get_lower_bound(problem).real())))) {
    const std::vector<Index> selected = select_transmitters(frequency.data.cols());
    const Eigen::MatrixXcf data = frequency.data(Eigen::all, selected);
    const FieldArray incident = combine_fields(
        model_.get_basis().fields, model_.get_basis().transmitters(Eigen::all, selected));
    weights_ = frequency.weights(Eigen::all, selected);
    weights_ *=
        std::sqrt(compute_real_dot(incident, incident)) / data.cwiseProduct(weights_).norm();
    currents_ = back_propagate_currents(model_, data, weights_);
    data_residual_ = (model_.apply_data_operator(currents_) - data).cwiseProduct(weights_);
    shifted_field_ = compute_total_field(model_, incident, currents_);
    accumulate_fields(1, shifted_field_, b_, currents_);
    direction_ = gradient_ = FieldArray(model_.get_row_count(), incident.get_field_count());
  }

  const Image& get_image() const { return image_; }

  void run_iteration(std::span<const Eigen::MatrixXf> low_pass, bool restart) {
    fit_image();
    const FieldArray state_residual = compute_state_residual(currents_, shifted_field_);
    FieldArray gradient = model_.apply_data_adjoint(data_residual_.cwiseProduct(weights_));
    add_scaled_rows(gradient, b_ * (1 - ratio_.array().conjugate()), state_residual);
    accumulate_fields(1, gradient, -1,
                      model_.apply_domain_adjoint(scale_rows(ratio_.conjugate(), state_residual)));
    filter_fields(low_pass, gradient);

    const double rho = compute_real_dot(gradient, gradient);
    const double beta = restart || rho_ == 0
                            ? 0
                            : std::max(0.0, rho - compute_real_dot(gradient, gradient_)) / rho_;
    rho_ = rho;
    gradient_ = std::move(gradient);
    accumulate_fields(beta, direction_, -1, gradient_);

    FieldArray field_change = model_.apply_domain_operator(direction_);
    accumulate_fields(1, field_change, b_, direction_);
    const Eigen::MatrixXcf data_change =
        model_.apply_data_operator(direction_).cwiseProduct(weights_);
    const FieldArray state_change = compute_state_residual(direction_, field_change);
    const double curvature =
        compute_real_dot(state_change, state_change) + data_change.squaredNorm();
    const float alpha = curvature > 0 ? -compute_real_dot(gradient_, direction_) / curvature : 0;
    data_residual_ += alpha * data_change;
    accumulate_fields(1, currents_, alpha, direction_);
    accumulate_fields(1, shifted_field_, alpha, field_change);
  }

 private:
  FieldArray compute_state_residual(const FieldArray& currents,
                                    const FieldArray& shifted_field) const {
    FieldArray residual = scale_rows(ratio_, shifted_field);
    accumulate_fields(-1, residual, b_, currents);
    return residual;
  }

  void fit_image() {
    constexpr float kMaxRatio = 0.97f;
    ContrastFit fit(model_.get_grid().size());
    fit.add_frequency(model_, {}, currents_, shifted_field_, 1);
    const Eigen::VectorXcf chi = fit.compute_image().unaryExpr([&](Complex32 quotient) {
      const Complex32 r(std::min(b_ * quotient.real(), kMaxRatio), lossy_ * b_ * quotient.imag());
      return r / (b_ * (1.f - r));
    });
    image_ = project_image(bounds_, contrast_map_.apply_inverse(chi));
    ratio_ = model_.expand_pixels(contrast_map_.apply(image_).unaryExpr(
        [&](Complex32 x) { return b_ * x / (b_ * x + 1.f); }));
  }

  const ScatteringModel& model_;
  ContrastMap contrast_map_;
  BoxConstraints bounds_;
  bool lossy_;
  float b_;
  double rho_ = 0;
  Eigen::MatrixXf weights_;  // with the cost multiplied through by |E^i|^2
  Eigen::MatrixXcf data_residual_;
  FieldArray currents_, shifted_field_, gradient_, direction_;  // J, T, and the step's
  Eigen::VectorXcf ratio_;                                      // R
  Image image_;
};

}  // namespace

Image solve_contraction_equation(const Problem& problem, const Grid& grid, bool lossy,
                                 const ContractionOptions& options) {
  constexpr double kFinalBandwidth = 3.75;
  constexpr int kStageCount = 12;
  const FrequencyData& lowest = problem.frequencies.front();
  const Index pixel_count = std::max<Index>(
      16, choose_pixel_count(get_extent(grid), lowest.wavelength, options.pixels_per_wavelength));
  const Grid coarse = resize_grid(grid, std::min(get_longest_side(grid), pixel_count));
  ContractionIteration state(problem, lowest, coarse, lossy);
  for (int stage = 0; stage < kStageCount; ++stage) {
    const double bandwidth =
        std::lerp(options.initial_bandwidth, kFinalBandwidth, stage / (kStageCount - 1.0));
    std::vector<Eigen::MatrixXf> low_pass;
    for (const GridAxis axis : get_axes(coarse))
      low_pass.insert(
          low_pass.begin(),
          make_low_pass_matrix(axis.length, bandwidth * 2 * coarse.pixel / lowest.wavelength));
    for (int i = 0; i < options.iterations_per_stage; ++i) {
      throw_if_cancelled();
      state.run_iteration(low_pass, i == 0);
    }
    report_progress("searching for a strong scatterer", stage + 1, kStageCount);
  }
  return average_onto(state.get_image(), coarse, grid);
}

}  // namespace sparsetomo
