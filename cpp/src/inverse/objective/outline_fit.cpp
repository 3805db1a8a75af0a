#include "inverse/objective/outline_fit.hpp"

#include <algorithm>

#include "inverse/statistics/noise_model.hpp"
#include "kernels/dense.hpp"
#include "optimization/gauss_newton.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// The boundary method's own relative error, below which a residual counts for nothing.
constexpr double kResidualFloor = 0.003;
// The prior's standard deviation of each harmonic of an outline's curvature, relative to the mean.
constexpr double kCurvatureDeviation = 0.7;
// A gain of 1 + d counts as a relative residual of this times |d|, so it absorbs a calibration
// error in measured data, and hardly hides a body's absorption in clean data.
constexpr float kGainPenalty = 0.25f;
constexpr Index kMaxOutlineOrder = 24;

void thin_ports(std::vector<Index>& ports, Index min_count) {
  const Index stride = std::max<Index>(1, std::ssize(ports) / min_count), first = ports.front();
  std::erase_if(ports, [&](Index port) { return (port - first) % stride != 0; });
}

/// The perimeter over the thickness, up to a limit. Nodes have to be closer than the thickness.
double compute_slenderness(const Contour& outline) {
  constexpr double kMaxSlenderness = 100;
  return std::min(kMaxSlenderness,
                  std::pow(compute_perimeter(outline), 2) / (2 * compute_area(outline)));
}

/// Half its squared norm is the negative logarithm of the prior.
Vector compute_bending_residual(const Contour& outline) {
  const Eigen::ArrayXcd edges = rotate_rows(outline, 1) - outline;
  const double count = outline.size();
  const Eigen::ArrayXd angles =
      (edges * rotate_rows(edges, -1).conjugate()).unaryExpr([](Complex z) { return std::arg(z); });
  return ((angles - 2 * kPi / count) * std::sqrt(count / 2) / (kPi * kCurvatureDeviation))
      .cast<float>();
}

Contour displace_outline(const Contour& outline, const Vector& displacement) {
  return resample_contour(
      outline + compute_normals(outline).cwiseProduct(displacement.cast<double>()), outline.size());
}

/// Bodies may overlap a little, so that two in contact can still move.
bool is_admissible(const OutlineScene& scene, const Grid& grid) {
  constexpr double kCoreFraction = 0.7, kMarginPixels = 2;
  std::vector<Contour> cores;
  for (const OutlineBody& body : scene) {
    const Contour& outline = body.outline;
    const auto is_near_region = [&](Complex vertex) {
      return compute_distance(grid, to_point(vertex)) <= kMarginPixels * grid.pixel;
    };
    if (!(compute_area(outline) > 0) || !std::ranges::all_of(outline, is_near_region) ||
        has_self_intersection(outline))
      return false;
    const Contour core = kCoreFraction * outline.array() + (1 - kCoreFraction) * outline.mean();
    for (const Contour& other : cores) {
      if (are_overlapping(core, other)) return false;
    }
    cores.push_back(core);
  }
  return true;
}

/// The parameters of a body are the harmonics of its displacement from the base scene and, for a
/// dielectric, the two parts of its value. `rebase` has to start each iteration.
class OutlineTerm final : public ObjectiveTerm {
 public:
  OutlineTerm(const Problem& problem, std::span<const OutlineData* const> data, OutlineScene scene,
              const OutlineFitOptions& options)
      : problem_(problem), bending_weight_(options.bending_weight), base_(std::move(scene)) {
    const double wavelength = data.back()->frequency->wavelength;
    length_unit_ = wavelength / (2 * kPi);
    Index max_order = 0;
    for (OutlineBody& body : base_) {
      Index order = std::min<Index>(kMaxOutlineOrder,
                                    2 + std::ceil(options.orders_per_wavelength *
                                                  compute_perimeter(body.outline) / wavelength));
      const Contour resampled = resample_contour(
          body.outline,
          std::max<Index>({32, 6 * order, Index(2 * compute_slenderness(body.outline))}));
      // New vertices may cross the opposite side of a thin wall.
      if (!has_self_intersection(resampled)) body.outline = resampled;
      order = std::min(order, body.outline.size() / 3);
      const float value_unit = std::max(0.3f, std::abs(body.value.value_or(0)));
      layouts_.push_back({parameter_count_, order, value_unit,
                          length_unit_ * evaluate_fourier_basis(body.outline.size(), order)});
      parameter_count_ += 2 * order + 1 + (body.value ? 2 : 0);
      max_order = std::max(max_order, order);
    }
    for (const OutlineData* one : data)
      blocks_.push_back({one, one->make_bodies(base_, max_order)});
  }

  /// The parameters of the base scene, and their bounds.
  std::pair<Vector, BoxConstraints> make_parameters() const {
    Vector x = Vector::Zero(parameter_count_);
    BoxConstraints bounds = BoxConstraints::make_unbounded(parameter_count_);
    const auto [lower, upper] = get_dielectric_range(problem_);
    for (Index b = 0; b < std::ssize(base_); ++b) {
      if (base_[b].is_metal()) continue;
      const auto assign = [&](Vector& target, Complex32 value) {
        target.segment<2>(layouts_[b].get_value_index()) << value.real(), value.imag();
        target.segment<2>(layouts_[b].get_value_index()) /= layouts_[b].value_unit;
      };
      assign(x, *base_[b].value);
      assign(bounds.lower, lower);
      assign(bounds.upper, upper);
    }
    return {bounds.project(x), bounds};
  }

  double evaluate(const Vector& x) override {
    if (x.size() != x_.size() || x != x_) update_scene(x);
    if (!is_admissible_) return INFINITY;
    double cost = bending_cost_;
    for (const Block& block : blocks_)
      cost += 0.5 * block.sample_count * std::log(block.compute_variance());
    return cost;
  }

  /// Makes the scene at `x` the base, resets the displacements in `x`, and linearizes there.
  void rebase(Vector& x) {
    evaluate(x);
    base_ = scene_;
    for (const Layout& layout : layouts_) x.segment(layout.first, layout.basis.cols()).setZero();
    x_ = x;
    std::vector<Eigen::MatrixXf> systems(blocks_.size());
    parallel_for(std::ssize(blocks_), [&](Index i) { systems[i] = linearize_block(blocks_[i]); });
    system_.setZero(parameter_count_ + 1, parameter_count_ + 1);
    for (const Eigen::MatrixXf& system : systems) system_ += system;
    for (Index b = 0; b < std::ssize(base_); ++b) add_bending_system(b);
  }

  void add_gradient(Vector& gradient) const override {
    gradient += system_.col(parameter_count_).head(parameter_count_);
  }
  void add_hessian_product(const Vector& direction, Vector& product) const override {
    for (Index i = 0; i < parameter_count_; ++i) {
      if (direction[i] != 0) product += direction[i] * system_.col(i).head(parameter_count_);
    }
  }
  void add_hessian_diagonal(Vector& diagonal) const override {
    diagonal += system_.diagonal().head(parameter_count_);
  }

  double count_samples() const {
    double count = 0;
    for (const Block& block : blocks_) count += block.sample_count;
    return count;
  }

  OutlineFit get_fit() const {
    OutlineFit fit{scene_, {}, 1, 0, 0};
    for (const Block& block : blocks_) {
      fit.sample_count += block.count_independent_samples();
      fit.max_sample_count += block.count_values();
      fit.residuals.push_back(block.residual);
      fit.residual *= std::pow(block.compute_variance(), 0.5 / blocks_.size());
    }
    return fit;
  }

 private:
  struct Layout {
    Index first, order;
    float value_unit;
    /// (vertex, parameter): the displacement in metres.
    Eigen::MatrixXf basis;

    Index get_value_index() const { return first + basis.cols(); }
  };

  struct Block {
    const OutlineData* data;
    std::vector<Body> bodies;
    std::optional<BoundarySolution> solution{};
    /// Weighted, and the prediction without the gain.
    Eigen::MatrixXcf predicted{}, residual{};
    Complex32 gain = 1;
    /// The number of real values in the residual that err independently.
    double sample_count = 1;

    double compute_variance() const {
      return residual.squaredNorm() + std::norm(kGainPenalty * (gain - 1.f)) +
             kResidualFloor * kResidualFloor;
    }
    double count_values() const { return 2.0 * (data->weights.array() > 0).count(); }
    double count_independent_samples() const {
      return count_values() / estimate_variance_inflation(residual);
    }
  };

  void update_scene(const Vector& x) {
    x_ = x;
    scene_ = base_;
    bending_cost_ = 0;
    for (Index b = 0; b < std::ssize(scene_); ++b) {
      const Layout& layout = layouts_[b];
      OutlineBody& body = scene_[b];
      const Vector harmonics = x.segment(layout.first, layout.basis.cols());
      if (!harmonics.isZero(0))
        body.outline =
            displace_outline(body.outline, multiply_real_matrices(layout.basis, harmonics));
      bending_cost_ += bending_weight_ * compute_bending_cost(body.outline);
      const Index index = layout.get_value_index();
      if (body.value) body.value = layout.value_unit * Complex32(x[index], x[index + 1]);
    }
    is_admissible_ = is_admissible(scene_, problem_.grid);
    if (!is_admissible_) return;
    parallel_for(std::ssize(blocks_), [&](Index i) {
      Block& block = blocks_[i];
      std::vector<Body> bodies = block.data->make_bodies(scene_);
      // Fixed node counts keep the cost continuous.
      for (Index b = 0; b < std::ssize(bodies); ++b)
        bodies[b].node_count = block.bodies[b].node_count;
      block.solution.emplace(block.data->model, bodies);
      block.predicted = block.solution->get_scattered_field().cwiseProduct(block.data->weights);
      const Eigen::MatrixXcf measured = block.data->data.cwiseProduct(block.data->weights);
      constexpr float kPenalty = kGainPenalty * kGainPenalty;
      block.gain = (block.predicted.conjugate().cwiseProduct(measured).sum() + kPenalty) /
                   (block.predicted.squaredNorm() + kPenalty);
      block.residual = measured - block.gain * block.predicted;
    });
  }

  /// A^T A for A = [Jacobian, predicted less measured], which holds the Hessian and the gradient.
  Eigen::MatrixXf linearize_block(Block& block) const {
    const Eigen::MatrixXf& weights = block.data->weights;
    block.sample_count = block.count_independent_samples();
    Eigen::MatrixXcf columns(weights.size(), parameter_count_ + 1);
    for (Index b = 0; b < std::ssize(layouts_); ++b) {
      const Layout& layout = layouts_[b];
      columns.middleCols(layout.first, layout.basis.cols()) =
          length_unit_ * block.solution->compute_shape_jacobian(b, layout.order);
      if (base_[b].is_metal()) continue;
      const ContrastMap& map = block.data->frequency->contrast_map;
      const Eigen::VectorXcf slope =
          layout.value_unit * block.solution->compute_contrast_jacobian(b);
      columns.col(layout.get_value_index()) = map.real_unit * slope;
      columns.col(layout.get_value_index() + 1) = map.imaginary_unit * slope;
    }
    for (Index i = 0; i < parameter_count_; ++i)
      columns.col(i).array() *= Vector::Map(weights.data(), weights.size()).array();
    // The gain is eliminated by variable projection. Its penalty is the last row.
    columns *= block.gain;
    columns.col(parameter_count_) = -block.residual.reshaped();
    columns.conservativeResize(weights.size() + 1, Eigen::NoChange);
    columns.bottomRows(1).setZero();
    columns(weights.size(), parameter_count_) = kGainPenalty * (block.gain - 1.f);
    Eigen::VectorXcf direction(columns.rows());
    direction << block.predicted.reshaped(), kGainPenalty;
    direction.normalize();
    for (Index i = 0; i < parameter_count_; ++i)
      columns.col(i) -= direction.dot(columns.col(i)) * direction;
    const auto real = Eigen::MatrixXf::Map(reinterpret_cast<float*>(columns.data()),
                                           2 * columns.rows(), columns.cols());
    return float(block.sample_count / block.compute_variance()) * multiply_transposed(real, real);
  }

  void add_bending_system(Index b) {
    const Layout& layout = layouts_[b];
    const Contour& outline = base_[b].outline;
    const Index count = layout.basis.cols();
    const float step = 1e-4 * compute_perimeter(outline) / length_unit_;
    const Vector unmoved =
        compute_bending_residual(displace_outline(outline, Vector::Zero(outline.size())));
    Eigen::MatrixXf jacobian(outline.size(), count);
    for (Index i = 0; i < count; ++i) {
      const Contour moved = displace_outline(outline, step * layout.basis.col(i));
      jacobian.col(i) = (compute_bending_residual(moved) - unmoved) / step;
    }
    system_.block(layout.first, layout.first, count, count) +=
        bending_weight_ * multiply_transposed(jacobian, jacobian);
    system_.col(parameter_count_).segment(layout.first, count) +=
        bending_weight_ * multiply_transposed(jacobian, unmoved);
  }

  const Problem& problem_;
  float bending_weight_;
  OutlineScene base_, scene_;
  std::vector<Layout> layouts_;
  std::vector<Block> blocks_;
  Index parameter_count_ = 0;
  float length_unit_;
  Vector x_;
  bool is_admissible_ = false;
  double bending_cost_ = 0;
  Eigen::MatrixXf system_;
};

}  // namespace

OutlineData::OutlineData(const FrequencyData& source, const Grid& grid, bool is_thinned)
    : frequency(&source), model(source.get_setup(), source.index, grid, 1e-3) {
  // A ring needs 2 k R antennas for an object of radius R.
  const Index min_count = std::max(32.0, 2 * kPi * get_extent(grid) / source.wavelength);
  const auto select_weights = [&] {
    weights = select_readings(source.weights.cast<Complex32>()).real();
  };
  select_weights();
  if (is_thinned) {
    const std::pair all_ports(model.transmitters, model.receivers);
    const float mean_weight = weights.mean();
    thin_ports(model.transmitters, min_count);
    thin_ports(model.receivers, min_count);
    select_weights();
    // A mask may leave few readings between the remaining antennas.
    if (weights.mean() < 0.7f * mean_weight) {
      std::tie(model.transmitters, model.receivers) = all_ports;
      select_weights();
    }
  }
  data = select_readings(source.data);
  weights /= std::max(data.cwiseProduct(weights).norm(), 1e-30f);
}

Eigen::MatrixXcf OutlineData::select_readings(const Eigen::MatrixXcf& readings) const {
  return Eigen::MatrixXcf::NullaryExpr(
      model.receivers.size(), model.transmitters.size(), [&](Index r, Index t) {
        return readings(model.receivers[r] - readings.cols(), model.transmitters[t]);
      });
}

std::vector<Body> OutlineData::make_bodies(const OutlineScene& scene, Index resolved_order) const {
  constexpr double kNodesPerWavelength = 8, kMinNodeCount = 12;
  // The surface impedance is singular in a body that equals the background.
  constexpr float kMinContrast = 1e-3f;
  std::vector<Body> bodies;
  for (const OutlineBody& body : scene) {
    const double perimeter = compute_perimeter(body.outline);
    const double count =
        std::max({kMinNodeCount, kNodesPerWavelength * perimeter / frequency->wavelength,
                  2.0 * resolved_order + 4, compute_slenderness(body.outline)});
    bodies.push_back({body.outline, Index(std::ceil(count))});
    if (body.is_metal()) continue;
    const Complex32 contrast = frequency->contrast_map.apply(Image::Constant(1, *body.value))[0];
    bodies.back().contrast = std::abs(contrast) < kMinContrast ? kMinContrast : contrast;
  }
  return bodies;
}

double compute_bending_cost(const Contour& outline) {
  return 0.5 * compute_bending_residual(outline).squaredNorm();
}

std::pair<Complex32, Complex32> get_dielectric_range(const Problem& problem) {
  // Water and saline lie within these.
  constexpr float kMaxPermittivity = 100, kMaxImaginaryPermittivity = 200;
  const Complex32 upper = problem.material.to_value(kMaxPermittivity, 0);
  const float unit = problem.material.get_units().real();
  return {problem.material.to_value(1, 0),
          {std::max(upper.real(), 1.f), std::max(kMaxImaginaryPermittivity / unit, 5.f)}};
}

OutlineFit fit_outlines(const Problem& problem, std::span<const OutlineData* const> data,
                        OutlineScene scene, const OutlineFitOptions& options) {
  OutlineTerm term(problem, data, scene, options);
  std::pair<Vector, BoxConstraints> parameters = term.make_parameters();
  Vector& x = parameters.first;
  if (!std::isfinite(term.evaluate(x))) return {std::move(scene)};
  GaussNewtonOptions minimizer{.max_iterations = options.max_iterations, .max_step_reductions = 4};
  minimizer.prepare_iteration = [&](int) { term.rebase(x); };
  minimizer.is_converged = [&](const IterationSummary& summary) {
    return summary.previous_cost - summary.cost < options.tolerance * term.count_samples();
  };
  LevenbergMarquardtStep strategy;
  minimize_gauss_newton(term, parameters.second, strategy, minimizer, x);
  return term.get_fit();
}

}  // namespace sparsetomo
