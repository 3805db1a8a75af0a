#include "sparsetomo/uncertainty.hpp"

#include "convert.hpp"

namespace sparsetomo::bindings {

void bind_uncertainty(py::module_& module) {
  // The parts of a result that its uncertainty depends on.
  py::class_<Result>(module, "Result")
      .def(py::init(
          [](Grid grid, Maps maps, std::map<std::string, std::variant<bool, double>> choices,
             std::vector<double> frequencies, std::optional<CalibrationRecord> calibration) {
            Result result;
            result.grid = grid;
            result.maps = std::move(maps);
            for (const auto& [name, choice] : choices)
              std::visit([&](auto value) { result.choices[name] = value; }, choice);
            result.frequencies = std::move(frequencies);
            result.calibration = std::move(calibration);
            return result;
          }));
  module.def("estimate_uncertainty", [](const Measurement& data, const Result& result, int threads,
                                        const py::object& progress) {
    Maps maps = run_released(threads, progress, [&](const Hooks& hooks) {
      return estimate_uncertainty(data, result, hooks);
    });
    return std::pair(std::move(maps.permittivity), std::move(maps.conductivity));
  });
  module.def("estimate_region_mean", [](const Measurement& data, const Result& result,
                                        const Matrix<std::uint8_t>& mask, int threads) {
    const RegionMean mean = run_released(threads, py::none(), [&](const Hooks& hooks) {
      return estimate_region_mean(data, result, mask, hooks);
    });
    return std::array{mean.permittivity, mean.conductivity, mean.permittivity_std,
                      mean.conductivity_std};
  });
}

}  // namespace sparsetomo::bindings
