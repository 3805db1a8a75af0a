#include "inverse/objective/data_term.hpp"

#include <algorithm>

#include "physics/antenna_model.hpp"
#include "physics/approximate_jacobian.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// Trial images need no exact fields, and an extreme one must not stall the method.
constexpr int kMaxFieldIterations = 200;
// The gradient is exact, so the Hessian only has to resolve what rises above the residual.
constexpr float kHessianErrorPerResidual = 0.2f;

/// A grid no finer than the image's, from a short list of sizes so that solves share their models.
Grid choose_field_grid(const Grid& image_grid, Index min_pixel_count) {
  const Index longest = get_longest_side(image_grid);
  Index pixel_count = image_grid.get_rank() == 2 ? 16 : 12;
  for (Index step = 4; pixel_count < std::min(min_pixel_count, longest); pixel_count += step) {
    if (pixel_count == 8 * step) step *= 2;
  }
  return make_field_grid(image_grid, std::min(pixel_count, longest));
}

Eigen::VectorXcf to_contrast_change(const ResidualBlock& block, const Image& change) {
  Eigen::VectorXcf contrast = block.discretization.apply_jacobian(
      block.frequency.contrast_map.apply_jacobian(block.image, change));
  contrast.head(block.field_gain.size()).array() *= block.field_gain.array();
  return contrast;
}

Image to_image_gradient(const ResidualBlock& block, Eigen::VectorXcf gradient) {
  gradient.head(block.field_gain.size()).array() *= block.field_gain.array().conjugate();
  return block.frequency.contrast_map.apply_jacobian_adjoint(
      block.image, block.discretization.apply_adjoint(gradient));
}

}  // namespace

Eigen::MatrixXcf ResidualBlock::apply_jacobian(const Image& change) const {
  return linearization.apply_jacobian(to_contrast_change(*this, change));
}

Image ResidualBlock::apply_jacobian_adjoint(const Eigen::MatrixXcf& data) const {
  return to_image_gradient(*this, linearization.apply_jacobian_adjoint(data));
}

FullWaveDataTerm::FullWaveDataTerm(const Problem& problem, const Grid& grid, Index frequency_count)
    : nuisance_models(problem.nuisance_models), problem_(&problem), grid_(grid) {
  set_frequency_count(frequency_count);
}

void FullWaveDataTerm::set_frequency_count(Index count) {
  if (count == get_frequency_count()) return;
  blocks_.resize(count);
  raw_residuals_.resize(count);
  approximate_jacobians_.resize(count);
  nuisance_.set_block_count(count);
  invalidate();
}

void FullWaveDataTerm::set_grid(const Grid& grid) {
  grid_ = grid;
  invalidate();
  const Image reference = problem_->get_reference(grid);
  visit_blocks([&](Index index) {
    if (!blocks_[index]) return;
    ResidualBlock& block = *blocks_[index];
    const ScatteringModel& model = block.linearization.get_model();
    block.discretization = {Resampler::make_band_limited(grid, model.get_grid()), model};
    block.target = block.frequency.correct_for_reference(
        block.linearization,
        block.discretization.update(block.frequency.contrast_map.apply(reference)));
  });
}

Eigen::MatrixXcf FullWaveDataTerm::predict_data(ResidualBlock& block, const Image& image) const {
  const FrequencyData& frequency = block.frequency;
  // A change that scatters far less than the reference needs fields that much more exact.
  const float fraction = std::min(
      1.f, frequency.compute_energy() / frequency.apply_weights(frequency.data).squaredNorm());
  // In a lossy medium a field's norm lies near its antenna, while the data come from its attenuated
  // part at the object.
  constexpr float kMinAttenuation = 0.03f;
  const float nepers =
      frequency.get_setup().wavenumber(frequency.index).imag() * get_extent(grid_) / 2;
  const float attenuation = std::clamp(std::exp(1 - nepers), kMinAttenuation, 1.f);
  return block.linearization.update(
      block.discretization.update(frequency.contrast_map.apply(image)),
      {field_tolerance * attenuation * std::sqrt(fraction), kMaxFieldIterations});
}

void FullWaveDataTerm::update_block(Index index, const Image& image, const Image& excess) {
  std::optional<ResidualBlock>& block = blocks_[index];
  const FrequencyData& frequency = block ? block->frequency : problem_->frequencies[index];
  // Close to an antenna, its field varies over their distance and not over a wavelength.
  const Index pixel_count = std::max(
      choose_pixel_count(get_extent(grid_), compute_clearance(grid_, frequency.get_setup()), 2),
      choose_pixel_count(get_extent(grid_), frequency.compute_min_wavelength(image),
                         pixels_per_wavelength));
  const Grid field_grid = choose_field_grid(grid_, pixel_count);
  if (!block || block->linearization.get_model().get_grid().pixel > field_grid.pixel) {
    const ScatteringModel& model = frequency.get_model(field_grid);
    ResidualBlock finer{frequency,
                        {Resampler::make_band_limited(grid_, field_grid), model},
                        Linearization(model),
                        {},
                        block ? block->inverse_variance : 1};
    const Image reference = frequency.contrast_map.apply(problem_->get_reference(grid_));
    finer.target = frequency.correct_for_reference(finer.linearization,
                                                   finer.discretization.update(reference));
    block = std::move(finer);
  }
  block->image = image;
  block->predicted = predict_data(*block, image);
  Eigen::MatrixXcf residual = block->target - block->predicted;
  if (!excess.isZero(0)) residual -= block->apply_jacobian(excess);
  raw_residuals_[index] = block->frequency.apply_weights(residual);
  nuisance_.update_columns(index, *block, nuisance_models);
  const float relative_residual =
      raw_residuals_[index].norm() / std::sqrt(frequency.compute_energy());
  approximate_jacobians_[index] = std::make_shared<const ApproximateJacobian>(
      std::min(max_hessian_error, kHessianErrorPerResidual * relative_residual));
}

double FullWaveDataTerm::evaluate(const Vector& x) {
  const bool has_moved = x.size() != image_.size() || x != image_;
  if (has_moved) {
    const Vector feasible = physical_bounds ? physical_bounds->project(x) : x;
    const Image image = view_complex(feasible), excess = view_complex(x - feasible);
    invalidate();
    visit_blocks([&](Index index) { update_block(index, image, excess); });
    image_ = x;
  }
  std::vector<float> inverse_variances;
  for (const auto& block : blocks_) inverse_variances.push_back(block->inverse_variance);
  if (!has_moved && inverse_variances == evaluated_inverse_variances_) return chi_squared_ / 2;
  evaluated_inverse_variances_ = std::move(inverse_variances);
  gradient_.resize(0);

  std::vector<Eigen::MatrixXcf> residuals = raw_residuals_;
  chi_squared_ =
      nuisance_.estimate_parameters(nuisance_models, evaluated_inverse_variances_, residuals);
  for (Index index = 0; index < get_frequency_count(); ++index) {
    chi_squared_ += blocks_[index]->inverse_variance * residuals[index].squaredNorm();
    blocks_[index]->residual = std::move(residuals[index]);
  }
  return chi_squared_ / 2;
}

Vector FullWaveDataTerm::get_nuisance_estimate(const NuisanceModel& model) const {
  Index first = 0;
  for (auto other = nuisance_models.begin(); other->get() != &model; ++other)
    first += (*other)->get_parameter_count();
  return nuisance_.get_estimate().segment(first, model.get_parameter_count());
}

void FullWaveDataTerm::add_gradient(Vector& gradient) const {
  if (gradient_.size() == 0) {
    gradient_ = -view_real(sum_over_blocks([&](Index index) {
      const ResidualBlock& block = *blocks_[index];
      return block.apply_jacobian_adjoint(
          block.frequency.apply_weights(block.inverse_variance * block.residual));
    }));
  }
  gradient += gradient_;
}

void FullWaveDataTerm::add_hessian_product(const Vector& direction, Vector& product) const {
  const Image change = view_complex(direction);
  std::vector<Eigen::MatrixXcf> responses(get_frequency_count());
  const auto compute_response = [&](Index index) {
    const ResidualBlock& block = *blocks_[index];
    responses[index] = block.frequency.apply_weights(approximate_jacobians_[index]->apply(
        block.linearization, to_contrast_change(block, change)));
  };
  const bool is_coupled = nuisance_.get_estimate().size() > 0;
  if (is_coupled) {
    visit_blocks(compute_response);
    nuisance_.project_out(responses);
  }
  view_complex(product) += sum_over_blocks([&](Index index) {
    const ResidualBlock& block = *blocks_[index];
    const ApproximateJacobian& jacobian = *approximate_jacobians_[index];
    const Eigen::MatrixXf& weights = block.frequency.weights;
    if (!is_coupled && weights.isConstant(weights(0), 0)) {
      const Eigen::VectorXcf contrast = weights(0) * to_contrast_change(block, change);
      return to_image_gradient(block,
                               block.inverse_variance * weights(0) *
                                   jacobian.apply_normal_operator(block.linearization, contrast));
    }
    if (!is_coupled) compute_response(index);
    return to_image_gradient(
        block, jacobian.apply_adjoint(
                   block.linearization,
                   block.frequency.apply_weights(block.inverse_variance * responses[index])));
  });
}

void FullWaveDataTerm::add_hessian_diagonal(Vector& diagonal) const {
  view_complex(diagonal) += sum_over_blocks([&](Index index) -> Image {
    const ResidualBlock& block = *blocks_[index];
    const float weight = block.inverse_variance * block.frequency.weights.cwiseAbs2().mean();
    return weight * block.frequency.contrast_map.get_normal_diagonal() *
           block.discretization.estimate_normal_diagonal(
               block.linearization.estimate_sensitivity());
  });
}

double FullWaveDataTerm::compute_energy() const {
  double sum = 0;
  for (const auto& block : blocks_)
    sum += block->inverse_variance * block->frequency.compute_energy();
  return sum;
}

double FullWaveDataTerm::compute_relative_residual() const {
  double residual = 0, energy = 0;
  for (const auto& block : blocks_) {
    residual += block->residual.squaredNorm();
    energy += block->frequency.compute_energy();
  }
  return std::sqrt(residual / energy);
}

Index FullWaveDataTerm::count_readings() const {
  Index sum = 0;
  for (const auto& block : blocks_) sum += block->frequency.count_readings();
  return sum;
}

void FullWaveDataTerm::visit_blocks(const std::function<void(Index)>& visit) const {
  parallel_for(get_frequency_count(),
               [&](Index order) { visit(get_frequency_count() - 1 - order); });
}

Image FullWaveDataTerm::sum_over_blocks(const std::function<Image(Index)>& compute_part) const {
  return sum_images(get_frequency_count(), compute_part);
}

Image sum_images(Index count, const std::function<Image(Index)>& compute_part) {
  std::vector<Image> parts(count);
  parallel_for(count, [&](Index order) { parts[order] = compute_part(count - 1 - order); });
  for (Index i = 1; i < count; ++i) parts[0] += parts[i];
  return std::move(parts[0]);
}

}  // namespace sparsetomo
