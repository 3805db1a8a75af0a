#include "inverse/objective/dispersion_nuisance.hpp"

#include <numeric>

#include "inverse/strategy/tuning.hpp"

namespace sparsetomo {
namespace {

/// The parameters are the material's dispersion coefficients over their prior deviations.
class DispersionNuisance final : public NuisanceModel {
 public:
  explicit DispersionNuisance(const Material& material)
      : material_(material),
        deviations_(Eigen::MatrixXd::Constant(material.count_dispersion_profiles(), kAmplitudeCount,
                                              tuning.relaxation_deviation)) {
    deviations_.row(0).setConstant(tuning.background_dispersion_deviation);
    if (!material.has_own_dispersion()) material_.dispersion_coefficients = 0 * deviations_;
  }

  Index get_parameter_count() const override { return deviations_.size(); }

  Vector get_absorbed_parameters() const override {
    return material_.dispersion_coefficients.cwiseQuotient(deviations_).reshaped().cast<float>();
  }

  // The scattering model is holomorphic in the contrast, so all profiles share one product per
  // amplitude.
  Jacobian compute_jacobian(const ResidualBlock& block) const override {
    const FrequencyData& frequency = block.frequency;
    const Setup& setup = frequency.get_setup();
    const Eigen::VectorXcd profiles =
        material_.compute_dispersion_profiles(setup, frequency.index) /
        setup.background_permittivity(frequency.index);
    if (profiles.isZero(1e-9)) return {};
    Jacobian jacobian{std::vector<Index>(get_parameter_count()),
                      Eigen::MatrixXcf(block.predicted.size(), get_parameter_count())};
    std::iota(jacobian.parameters.begin(), jacobian.parameters.end(), 0);
    for (Index part = 0; part < kAmplitudeCount; ++part) {
      const Image amplitude = compute_dispersion_amplitude(block.image, part);
      const Eigen::MatrixXcf response =
          block.linearization.apply_jacobian(block.discretization.apply_jacobian(amplitude));
      for (Index profile = 0; profile < profiles.size(); ++profile) {
        jacobian.columns.col(part * profiles.size() + profile) =
            Complex32(deviations_(profile, part) * profiles[profile]) * response.reshaped();
      }
    }
    return jacobian;
  }

  Material add_parameters(const Vector& parameters) const {
    Material material = material_;
    material.dispersion_coefficients.reshaped() +=
        deviations_.reshaped().cwiseProduct(parameters.cast<double>());
    return material;
  }

 private:
  Material material_;
  Eigen::MatrixXd deviations_;
};

}  // namespace

void set_dispersive_material(FullWaveDataTerm& term, const Material& material, const Vector& x) {
  // Copies of a term share their models, so a model is replaced and never changed.
  std::erase_if(term.nuisance_models, [](const auto& model) {
    return dynamic_cast<const DispersionNuisance*>(model.get()) != nullptr;
  });
  term.nuisance_models.push_back(std::make_shared<DispersionNuisance>(material));
  for (Index index = 0; index < term.get_frequency_count(); ++index) {
    FrequencyData& frequency = term.get_block(index).frequency;
    frequency.contrast_map = material.make_contrast_map(frequency.get_setup(), frequency.index);
  }
  term.invalidate();
  term.evaluate(x);
}

std::optional<Material> estimate_dispersive_material(const FullWaveDataTerm& term) {
  for (const auto& model : term.nuisance_models) {
    if (const auto* dispersion = dynamic_cast<const DispersionNuisance*>(model.get()))
      return dispersion->add_parameters(term.get_nuisance_estimate(*dispersion));
  }
  return {};
}

double compute_dispersion_evidence(const FullWaveDataTerm& term, const Material& material) {
  const DispersionNuisance model(material);
  const Index count = model.get_parameter_count();
  // The Gram matrix of the whitened columns and, last, the residual.
  Eigen::MatrixXf gram = Eigen::MatrixXf::Identity(count + 1, count + 1);
  for (Index index = 0; index < term.get_frequency_count(); ++index) {
    const ResidualBlock& block = term.get_block(index);
    Eigen::MatrixXcf columns = model.compute_jacobian(block).columns;
    if (columns.size() == 0) continue;
    const float scale =
        std::sqrt(2.f * block.frequency.count_readings()) / (block.residual.norm() + 1e-6f);
    const Eigen::VectorXcf weights = scale * block.frequency.weights.reshaped();
    columns.array().colwise() *= weights.array();
    columns.conservativeResize(Eigen::NoChange, count + 1);
    columns.col(count) = scale * block.residual.reshaped();
    // Marginalizing the gain g multiplies each column by (I + g g^H)^(-1/2).
    const Eigen::VectorXcf gain =
        tuning.dispersion_gain_deviation * weights.cwiseProduct(block.predicted.reshaped());
    const float root = std::sqrt(1 + gain.squaredNorm());
    for (auto column : columns.colwise()) column -= gain.dot(column) / (root * (root + 1)) * gain;
    const auto real_columns = Eigen::MatrixXf::Map(reinterpret_cast<const float*>(columns.data()),
                                                   2 * columns.rows(), columns.cols());
    gram += multiply_transposed(real_columns, real_columns);
  }
  gram.diagonal() *= 1 + 1e-5f;  // Columns may be dependent to rounding error.
  const CholeskyFactor factor(gram.topLeftCorner(count, count));
  if (!factor.is_valid()) return 0;
  return (factor.solve_lower(gram.col(count).head(count)).squaredNorm() -
          factor.compute_log_determinant()) /
         (2 * term.count_readings());
}

}  // namespace sparsetomo
