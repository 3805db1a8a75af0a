#include "sparsetomo/uncertainty.hpp"

#include <algorithm>

#include "inverse/calibrated_inversion.hpp"
#include "inverse/strategy/irls_continuation.hpp"
#include "inverse/strategy/posterior.hpp"
#include "inverse/strategy/tuning.hpp"
#include "inverse/sweep_compression.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

template <typename Value>
Value get_choice(const Options& choices, const std::string& name, Value fallback) {
  const auto found = choices.find(name);
  const Value* value = found == choices.end() ? nullptr : std::get_if<Value>(&found->second);
  return value ? *value : fallback;
}

/// Shapes leave the least detail undetermined. A mainly smooth image with some evidence of edges
/// leaves the most, since it hides texture below the resolution.
float choose_prior_weight(const Options& choices) {
  if (get_choice(choices, "shapes", false)) return tuning.posterior_shape_weight;
  const double sharpness = get_choice(choices, "sharpness", 0.5);
  const double texture = sharpness * std::pow(1 - sharpness, 3);
  return tuning.posterior_weight / (1 + tuning.posterior_texture_penalty * texture);
}

/// Calls use(posterior, units), where `units` converts an image's parts to physical ones.
void use_posterior(const Measurement& data, const Result& result,
                   const std::function<void(Posterior&, Complex)>& use) {
  check(data);
  CalibratedScan calibrated(data, OperatorProvider(data.setup, result.grid).get_operators(data));
  check(result.maps, result.grid, "result");
  require(std::ranges::count(result.maps.metal.values, 0) == std::ssize(result.maps.metal.values),
          "result holds metal, for which no uncertainty is estimated");
  if (result.calibration) calibrated.set_record(*result.calibration);
  const Scan scan = calibrated.make_scan(true);
  const Settings settings({}, {});
  std::vector<FrequencyData> frequencies =
      make_frequency_data({&scan, 1}, make_material({&scan, 1}));
  std::erase_if(frequencies, [&](const FrequencyData& frequency) {
    return !result.frequencies.empty() &&
           std::ranges::count(result.frequencies, frequency.frequency) == 0;
  });
  require(!frequencies.empty(),
          "data holds neither signal nor noise, so its errors cannot be estimated");
  normalize_weights(frequencies);
  const Problem problem = make_problem({&scan, 1}, settings, result.grid,
                                       compress_sweep(frequencies, result.grid).frequencies);
  InversionState state{view_real(problem.material.to_image(result.maps, result.grid)),
                       FullWaveDataTerm(problem, result.grid, problem.get_frequency_count()),
                       get_choice(result.choices, "lossy", true)};
  state.data_term.pixels_per_wavelength = tuning.field_pixels_per_wavelength;
  state.record_residual();
  update_inverse_variances(problem, tuning.final_noise_floor, state);
  Posterior posterior(problem, std::move(state), choose_prior_weight(result.choices));
  use(posterior, problem.material.get_units());
}

}  // namespace

Maps estimate_uncertainty(const Measurement& data, const Result& result, const Hooks& hooks) {
  const RunScope scope(hooks);
  Maps deviations{result.maps.permittivity, result.maps.permittivity};
  use_posterior(data, result, [&](Posterior& posterior, Complex units) {
    const Image variances = posterior.estimate_variances();
    for (Index pixel = 0; pixel < variances.size(); ++pixel) {
      deviations.permittivity.values[pixel] = units.real() * std::sqrt(variances[pixel].real());
      deviations.conductivity.values[pixel] = units.imag() * std::sqrt(variances[pixel].imag());
    }
  });
  return deviations;
}

RegionMean estimate_region_mean(const Measurement& data, const Result& result,
                                const Matrix<std::uint8_t>& mask, const Hooks& hooks) {
  const RunScope scope(hooks);
  const Matrix<double>&permittivity = result.maps.permittivity,
        &conductivity = result.maps.conductivity;
  require(mask.rows == permittivity.rows && mask.cols == permittivity.cols &&
              mask.values.size() == conductivity.values.size(),
          "mask has shape (", mask.rows, ", ", mask.cols, "), but the maps have (",
          permittivity.rows, ", ", permittivity.cols, ")");
  Eigen::VectorXd weights =
      (Eigen::ArrayX<std::uint8_t>::Map(mask.values.data(), mask.values.size()) != 0)
          .cast<double>();
  require(weights.any(), "mask selects no pixel");
  weights /= weights.sum();
  RegionMean mean;
  use_posterior(data, result, [&](Posterior& posterior, Complex units) {
    const auto compute_mean = [&](const Matrix<double>& map) {
      return weights.dot(Eigen::VectorXd::Map(map.values.data(), weights.size()));
    };
    const auto compute_deviation = [&](Complex32 part) {
      return std::sqrt(posterior.compute_variance(view_real(Image(part * weights.cast<float>()))));
    };
    mean = {compute_mean(permittivity), compute_mean(conductivity),
            units.real() * compute_deviation({1, 0}), units.imag() * compute_deviation({0, 1})};
  });
  return mean;
}

}  // namespace sparsetomo
