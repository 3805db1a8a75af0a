#include "sparsetomo/calibrate.hpp"

#include "convert.hpp"

namespace sparsetomo::bindings {
namespace {

Matrix<double> to_coordinates(const std::vector<Point>& points, int rank) {
  Matrix<double> table(0, rank);
  for (const Point point : points) {
    const double coordinates[] = {point.x, point.y, point.z};
    table.values.insert(table.values.end(), coordinates, coordinates + rank);
    ++table.rows;
  }
  return table;
}

/// The parts of a setup that self-calibration may change.
py::dict get_refined_values(const CalibrationRecord& record) {
  using namespace py::literals;
  const Setup& setup = record.setup;
  py::dict values("receivers"_a = to_coordinates(setup.receivers, setup.get_rank()),
                  "permittivity"_a = setup.background.permittivity,
                  "conductivity"_a = setup.background.conductivity);
  if (const auto* positions = setup.find_transmitter_positions())
    values["transmitters"] = to_coordinates(*positions, setup.get_rank());
  std::visit(
      [&](const auto& wall) {
        if constexpr (requires { wall.radius; }) values["wall_radius"] = wall.radius;
      },
      setup.enclosure);
  return values;
}

void bind_record(py::module_& module) {
  using Record = CalibrationRecord;
  py::class_<AntennaFactors>(module, "AntennaFactors")
      .def(py::init<Matrix<Complex>, Matrix<Complex>>())
      .def_readonly("receivers", &AntennaFactors::receivers)
      .def_readonly("transmitters", &AntennaFactors::transmitters);
  py::class_<Record>(module, "CalibrationRecord")
      .def(py::init())
      .def("get_refined_values", get_refined_values)
      .def_readwrite("model", &Record::model)
      .def_readwrite("setup", &Record::setup)
      .def_readwrite("gains", &Record::gains)
      .def_readwrite("drift", &Record::drift)
      .def_readwrite("drift_tolerance", &Record::drift_tolerance)
      .def_readwrite("gain_correction", &Record::gain_correction)
      .def_readwrite("baseline", &Record::baseline)
      .def_readwrite("rejected", &Record::rejected)
      .def_readwrite("faulty_receivers", &Record::faulty_receivers)
      .def_readwrite("faulty_transmitters", &Record::faulty_transmitters)
      .def_readwrite("excluded_frequencies", &Record::excluded_frequencies)
      .def_readwrite("incident_residual", &Record::incident_residual)
      .def_readwrite("warnings", &Record::warnings);
  module.def("apply_calibration", [](const Measurement& data, const Record& record) {
    Measurement corrected = apply_calibration(data, record);
    return std::pair(std::move(corrected.scattered), std::move(corrected.weights));
  });
}

}  // namespace

void bind_calibrate(py::module_& module) {
  py::enum_<TimeConvention>(module, "TimeConvention")
      .value("minus_iwt", TimeConvention::minus_iwt)
      .value("plus_jwt", TimeConvention::plus_jwt);
  py::enum_<Calibration>(module, "Calibration")
      .value("pairs", Calibration::pairs)
      .value("views", Calibration::views)
      .value("gain", Calibration::gain)
      .value("none", Calibration::none)
      .value("antennas", Calibration::antennas)
      .value("multipath", Calibration::multipath)
      .value("auto", Calibration::automatic);
  py::enum_<Weighting>(module, "Weighting")
      .value("balanced", Weighting::balanced)
      .value("incident", Weighting::incident)
      .value("uniform", Weighting::uniform)
      .value("auto", Weighting::automatic);
  py::class_<Tolerances>(module, "Tolerances")
      .def(py::init())
      .def_readwrite("position", &Tolerances::position)
      .def_readwrite("permittivity", &Tolerances::permittivity)
      .def_readwrite("conductivity", &Tolerances::conductivity)
      .def_readwrite("drift", &Tolerances::drift);
  py::class_<CalibrateOptions>(module, "CalibrateOptions")
      .def(py::init())
      .def_readwrite("calibration", &CalibrateOptions::calibration)
      .def_readwrite("weighting", &CalibrateOptions::weighting)
      .def_readwrite("tolerances", &CalibrateOptions::tolerances)
      .def_readwrite("weights", &CalibrateOptions::weights)
      .def_readwrite("grid", &CalibrateOptions::grid)
      .def_readwrite("reference", &CalibrateOptions::reference);
  bind_record(module);
  module.def("calibrate",
             [](const Setup& setup, const FieldData& total, const FieldData& incident,
                TimeConvention time_convention, const CalibrateOptions& options, int threads) {
               Measurement data = run_released(threads, py::none(), [&](const Hooks& hooks) {
                 return calibrate(setup, total, incident, time_convention, options, hooks);
               });
               return std::tuple(std::move(data.scattered), std::move(data.weights),
                                 std::move(*data.calibration));
             });
}

}  // namespace sparsetomo::bindings
