#include "inverse/strategy/metal_selection.hpp"

#include <algorithm>

#include "inverse/metal_background.hpp"
#include "inverse/objective/data_term.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "inverse/strategy/metal_pursuit.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// Outlines that leave less than this besides noise need no comparison with an image without metal.
constexpr double kMaxOutlineModelError = 0.25;
constexpr double kMaxOutlineResidual = 0.5;
// Otherwise metal has to lower the image's residual to this fraction.
constexpr double kMetalResidualRatio = 0.7;
// An image has more unknowns than an outline, and fits this much more of the noise.
constexpr double kTiedResidualRatio = 1.05;

/// Small displacements of the conductors, which the image of the dielectrics must not absorb.
class OutlineNuisance final : public NuisanceModel {
 public:
  OutlineNuisance(const Problem& problem, const OutlineScene& scene)
      : fields(problem.frequencies.size()) {
    constexpr Index kOrder = 4;
    constexpr double kDeviationInWavelengths = 0.01;
    const float deviation = kDeviationInWavelengths * problem.frequencies.back().wavelength;
    parameters_.resize((2 * kOrder + 1) * std::ranges::count_if(scene, &OutlineBody::is_metal));
    std::iota(parameters_.begin(), parameters_.end(), 0);
    for (const FrequencyData& frequency : problem.frequencies)
      columns_[{frequency.operators, frequency.index}];
    parallel_for(problem.get_frequency_count(), [&](Index i) {
      const FrequencyData& frequency = problem.frequencies[i];
      const OutlineData data(frequency, problem.grid, false);
      const BoundarySolution solution(data.model, data.make_bodies(scene, kOrder));
      fields[i] = solution.get_scattered_field();
      Eigen::MatrixXcf columns(data.data.size(), parameters_.size());
      for (Index body = 0, first = 0; body < std::ssize(scene); ++body) {
        if (!scene[body].is_metal()) continue;
        columns.middleCols(first, 2 * kOrder + 1) =
            deviation * solution.compute_shape_jacobian(body, kOrder);
        first += 2 * kOrder + 1;
      }
      columns_.at({frequency.operators, frequency.index}) = std::move(columns);
    });
  }

  Index get_parameter_count() const override { return std::ssize(parameters_); }
  Jacobian compute_jacobian(const ResidualBlock& block) const override {
    return {parameters_, columns_.at({block.frequency.operators, block.frequency.index})};
  }

  /// What the whole scene of outlines scatters at each frequency.
  std::vector<Eigen::MatrixXcf> fields;

 private:
  using Key = std::pair<const OperatorCache*, Index>;

  std::vector<Index> parameters_;
  std::map<Key, Eigen::MatrixXcf> columns_;
};

Conductors extract_conductors(const OutlineScene& scene, const Grid& grid) {
  Conductors conductors{{}, grid.pixel};
  for (const OutlineBody& body : scene) {
    if (body.is_metal()) conductors.outlines.push_back(body.outline);
  }
  return conductors;
}

double sum_energies(const Problem& problem) {
  double energy = 0;
  for (const FrequencyData& frequency : problem.frequencies) energy += frequency.compute_energy();
  return energy;
}

bool is_conclusive(const OutlineFit& fit) {
  double error = 1;
  for (const Eigen::MatrixXcf& residual : fit.residuals)
    error *= std::pow(residual.squaredNorm() * (1 - estimate_white_noise_fraction(residual)),
                      0.5 / fit.residuals.size());
  return fit.residual < kMaxOutlineResidual && error < kMaxOutlineModelError;
}

/// Whether an image has the signs of a conductor that the pursuit's first test missed: loss in a
/// lossless background, or a residual well above the noise.
bool is_metal_suspected(const Problem& problem, const Estimate& estimate) {
  constexpr double kMinResidual = 0.1, kNoiseMargin = 1.5;
  if (!problem.material.has_lossy_background() && !estimate.image.imag().isZero(0)) return true;
  if (estimate.history.back() < kMinResidual) return false;
  const FrequencyData& lowest = problem.frequencies.front();
  const Grid grid = make_field_grid(
      problem.grid,
      std::max<Index>(16, choose_pixel_count(get_extent(problem.grid), lowest.wavelength, 4)));
  return estimate.history.back() >
         kNoiseMargin * estimate_noise(lowest, lowest.get_model(grid)).value_or(0);
}

/// The image of the dielectrics around the conductors of `fit`. Its residuals and noise are
/// relative to the whole field.
Estimate solve_beside_metal(const Problem& problem, Estimate (*solve)(const Problem&),
                            MetalPursuit& pursuit, const OutlineFit& fit) {
  const Conductors conductors = extract_conductors(fit.scene, problem.grid);
  if (conductors.outlines.size() == fit.scene.size() && is_conclusive(fit)) {
    Estimate estimate{problem.reference,
                      {fit.residual},
                      {{"noise", problem.settings.get_or("noise", fit.residual)},
                       {"lossy", problem.settings.get_or("lossy", false)},
                       {"shapes", false},
                       {"dispersive", false}}};
    estimate.conductors = conductors;
    return estimate;
  }
  std::vector<Eigen::MatrixXcf> offsets(problem.frequencies.size());
  Estimate estimate = solve_around_conductors(problem, conductors, [&](const Problem& around) {
    const double ratio = std::sqrt(sum_energies(around) / sum_energies(problem));
    Settings settings = problem.settings;
    settings.scale_number("noise", 1 / ratio);
    Problem inner{settings,
                  around.material,
                  around.grid,
                  around.frequencies,
                  around.reference,
                  around.start,
                  around.nuisance_models,
                  around.refinement};
    normalize_weights(inner.frequencies);
    const auto nuisance = std::make_shared<OutlineNuisance>(inner, fit.scene);
    inner.nuisance_models.push_back(nuisance);
    Estimate image = solve(inner);
    for (double& residual : image.history) residual *= ratio;
    if (const auto noise = image.choices.find("noise"); noise != image.choices.end())
      std::get<double>(noise->second) *= ratio;
    // What the image scatters beyond the outlines' model of the same scene.
    FullWaveDataTerm term(inner, inner.grid, inner.get_frequency_count());
    term.evaluate(view_real(image.image));
    for (Index i = 0; i < term.get_frequency_count(); ++i)
      offsets[i] = problem.frequencies[i].data - inner.frequencies[i].data +
                   term.get_block(i).predicted - nuisance->fields[i];
    return image;
  });
  estimate.conductors =
      extract_conductors(pursuit.refine_bodies(fit.scene, 1, offsets).scene, problem.grid);
  estimate.image =
      rasterize_contours(estimate.conductors.outlines, problem.grid).select(0, estimate.image);
  return estimate;
}

}  // namespace

OptionInfo make_metal_option() {
  return {"metal", OptionType::flag, true,
          "Whether to look for perfect conductors, in 2-D scans without a reference object."};
}

Estimate solve_with_metal_search(const Problem& problem, Estimate (*solve)(const Problem&)) {
  const bool has_known_metal = !problem.frequencies.front().operators->get_conductors().is_empty();
  if (!problem.settings.get<bool>("metal") || problem.grid.get_rank() == 3 ||
      problem.has_reference() || has_known_metal)
    return solve(problem);
  MetalPursuit pursuit(problem);
  const bool is_plausible = pursuit.is_metal_plausible();
  std::optional<OutlineFit> fit = is_plausible ? pursuit.find_bodies() : std::nullopt;
  const bool is_outline_sufficient = fit && is_conclusive(*fit);
  // In a lossy liquid, air or plastic reflects almost as well as metal, so the fits are compared.
  if (is_outline_sufficient && !problem.material.has_lossy_background())
    return solve_beside_metal(problem, solve, pursuit, *fit);
  Estimate plain = solve(problem);
  if (is_outline_sufficient) {
    Estimate with_metal = solve_beside_metal(problem, solve, pursuit, *fit);
    return with_metal.history.back() < kTiedResidualRatio * plain.history.back() ? with_metal
                                                                                 : plain;
  }
  if ((is_plausible && !fit) || !is_metal_suspected(problem, plain)) return plain;
  if (!is_plausible) fit = pursuit.find_bodies();
  if (!fit) return plain;
  Estimate with_metal = solve_beside_metal(problem, solve, pursuit, *fit);
  const double max_residual =
      std::min(kMaxOutlineModelError, kMetalResidualRatio * plain.history.back());
  return with_metal.history.back() < max_residual ? with_metal : plain;
}

}  // namespace sparsetomo
