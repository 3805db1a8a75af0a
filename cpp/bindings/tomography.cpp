// scan.hpp, forward.hpp and reconstruct.hpp. Fields cross as sequences of matrices.
#include "convert.hpp"
#include "inverse/strategy/tuning.hpp"
#include "sparsetomo/forward.hpp"
#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo::bindings {
namespace {

using Progress = const py::object&;

/// From an (n, 2) or (n, 3) table.
std::vector<Point> to_points(const Matrix<double>& table) {
  std::vector<Point> points(table.rows);
  for (Index i = 0; i < table.rows; ++i)
    points[i] = {table(i, 0), table(i, 1), table.cols > 2 ? table(i, 2) : 0};
  return points;
}

Matrix<double> to_table(const std::vector<Point>& points, int rank) {
  Matrix<double> table(std::ssize(points), rank);
  for (Index i = 0; i < table.rows; ++i) {
    const double coordinates[] = {points[i].x, points[i].y, points[i].z};
    std::copy_n(coordinates, rank, &table(i, 0));
  }
  return table;
}

template <class T>
T validate(T value) {
  check(value);
  return value;
}

py::dict to_dict(Result result) {
  using namespace py::literals;
  py::list dispersion;
  for (DispersionTerm& term : result.maps.dispersion)
    dispersion.append(py::make_tuple(std::move(term.amplitude), term.response));
  return py::dict("method"_a = result.method, "grid"_a = result.grid,
                  "permittivity"_a = std::move(result.maps.permittivity),
                  "conductivity"_a = std::move(result.maps.conductivity),
                  "metal"_a = std::move(result.maps.metal), "dispersion"_a = dispersion,
                  "predicted"_a = std::move(result.predicted), "misfit"_a = result.misfit,
                  "converged"_a = result.converged, "history"_a = result.history,
                  "choices"_a = result.choices, "frequencies"_a = result.frequencies,
                  "warnings"_a = result.warnings, "diagnoses"_a = result.diagnoses,
                  "noise_level"_a = result.noise_level, "change_misfit"_a = result.change_misfit,
                  "calibration"_a = std::move(result.calibration));
}

void bind_scan(py::module_& module) {
  using Table = const Matrix<double>&;
  module.def("ring", [](Index count, double radius, double start_angle) {
    return to_table(ring(count, radius, start_angle), 2);
  });
  py::class_<Grid>(module, "Grid")
      .def(py::init([](std::vector<Index> shape, double pixel, std::vector<double> center,
                       std::optional<double> radius) {
        const Index nz = shape.size() > 2 ? shape[0] : 0;
        center.resize(3);
        return validate(Grid{
            shape.end()[-2], shape.back(), pixel, {center[0], center[1], center[2]}, radius, nz});
      }))
      .def("get_fields",
           [](const Grid& grid) {
             std::vector<Index> shape{grid.ny, grid.nx};
             if (grid.nz > 0) shape.insert(shape.begin(), grid.nz);
             return py::make_tuple(shape, grid.pixel,
                                   to_table({grid.center}, grid.get_rank()).values, grid.radius);
           })
      .def("compute_region", [](const Grid& grid) {
        Matrix<std::uint8_t> region(grid.get_row_count(), grid.nx);
        for (Index row = 0; row < region.rows; ++row) {
          for (Index ix = 0; ix < grid.nx; ++ix) region(row, ix) = grid.contains(row, ix);
        }
        return region;
      });
  py::class_<LineSources>(module, "LineSources").def(py::init([](Table positions) {
    return LineSources{to_points(positions)};
  }));
  py::class_<PlaneWaves>(module, "PlaneWaves").def(py::init<std::vector<double>>());
  py::class_<Dipoles>(module, "Dipoles").def(py::init([](Table positions, Table axes) {
    return Dipoles{to_points(positions), to_points(axes)};
  }));
  py::class_<VectorPlaneWaves>(module, "VectorPlaneWaves")
      .def(py::init([](Table directions, Table polarizations) {
        return VectorPlaneWaves{to_points(directions), to_points(polarizations)};
      }));
  py::class_<MetalWall>(module, "MetalWall").def(py::init<double>());
  py::class_<DielectricWall>(module, "DielectricWall").def(py::init<double, double, Complex>());
  py::class_<Setup>(module, "Setup")
      .def(py::init([](std::vector<double> frequencies, decltype(Setup::transmitters) transmitters,
                       Table receivers, Table receiver_axes, std::vector<double> permittivity,
                       std::vector<double> conductivity, bool is_te, Enclosure enclosure) {
        return validate(Setup{std::move(frequencies), std::move(transmitters), to_points(receivers),
                              Medium{std::move(permittivity), std::move(conductivity)},
                              is_te ? Polarization::te : Polarization::tm, enclosure,
                              to_points(receiver_axes)});
      }))
      .def("equals", [](const Setup& setup, const Setup& other) { return setup == other; })
      .def("wavenumber", [](const Setup& setup, Index f) { return setup.wavenumber(f); });
  py::class_<DispersionTerm>(module, "DispersionTerm")
      .def(py::init<Matrix<double>, std::vector<Complex>>());
  py::class_<Maps>(module, "Maps")
      .def(py::init<Matrix<double>, Matrix<double>, Matrix<std::uint8_t>,
                    std::vector<DispersionTerm>>());
  py::class_<Measurement>(module, "Measurement")
      .def(py::init<Setup, FieldData, std::vector<Matrix<double>>, std::optional<Grid>,
                    std::optional<Maps>, std::optional<CalibrationRecord>>());
  module.def("check", [](const Measurement& data) { check(data); });
  module.def("check", [](const Grid& grid, const Setup& setup) { check(grid, setup); });
  module.def("check", [](const Maps& maps, const Grid& grid, std::string_view name) {
    check(maps, grid, name);
  });
}

void bind_forward(py::module_& module) {
  py::enum_<Kernel>(module, "Kernel")
      .value("spectral", Kernel::spectral)
      .value("pulse", Kernel::pulse);
  py::class_<SimulateOptions>(module, "SimulateOptions")
      .def(py::init())
      .def_readwrite("noise", &SimulateOptions::noise)
      .def_readwrite("seed", &SimulateOptions::seed)
      .def_readwrite("tolerance", &SimulateOptions::tolerance)
      .def_readwrite("kernel", &SimulateOptions::kernel);
  module.def("simulate", [](const std::vector<Maps>& objects, const Grid& grid, const Setup& setup,
                            const SimulateOptions& options, int threads, Progress progress) {
    return run_released(threads, progress, [&](const Hooks& hooks) {
      return simulate(objects, grid, setup, options, hooks);
    });
  });
  module.def("incident_field", [](const Setup& setup) { return incident_field(setup); });
  module.def("green_matrices",
             [](const Grid& grid, const Setup& setup, Kernel kernel, int threads) {
               py::list matrices;
               run_released(threads, py::none(), [&](const Hooks& hooks) {
                 green_matrices(grid, setup, kernel, hooks, [&](Index rows, Index cols) {
                   const py::gil_scoped_acquire lock;
                   py::array_t<Complex> matrix({rows, cols});
                   matrices.append(matrix);
                   return matrix.mutable_data();
                 });
               });
               return py::tuple(matrices);
             });
}

void bind_inverse(py::module_& module) {
  module.def("methods", [] {
    constexpr const char* kTypeNames[] = {"flag",       "count",   "number",  "text",
                                          "dictionary", "regions", "denoiser"};
    py::list listed;
    for (const MethodInfo& method : methods()) {
      py::list options;
      for (const OptionInfo& option : method.options) {
        options.append(py::make_tuple(option.name, kTypeNames[static_cast<int>(option.type)],
                                      option.default_value, option.help, option.minimum,
                                      option.maximum));
      }
      listed.append(py::make_tuple(method.name, method.summary, options));
    }
    return listed;
  });
  py::class_<Solver>(module, "Solver")
      .def(py::init([](const Setup& setup, const Grid& grid, const Options& options, int threads,
                       Progress progress) {
        return run_released(threads, progress, [&](const Hooks& hooks) {
          return Solver(setup, grid, options, hooks);
        });
      }))
      .def("solve", [](const Solver& solver, const Measurement& data,
                       const std::optional<Maps>& start, int threads, Progress progress) {
        return to_dict(run_released(threads, progress, [&](const Hooks& hooks) {
          return solver.solve(data, start, hooks);
        }));
      });
  module.def("reconstruct", [](const std::vector<Measurement>& data,
                               const std::optional<Grid>& grid, const Options& options,
                               const std::optional<Maps>& start, int threads, Progress progress) {
    py::list results;
    for (Result& result : run_released(threads, progress, [&](const Hooks& hooks) {
           return reconstruct_jointly(data, grid, options, start, hooks);
         }))
      results.append(to_dict(std::move(result)));
    return results;
  });
  module.def("update_tuning", &update_tuning);
  module.def("choose_grid", [](const Measurement& data, int threads) {
    return run_released(threads, py::none(),
                        [&](const Hooks& hooks) { return choose_grid(data, hooks); });
  });
  module.def("assess",
             [](const Measurement& data, const Grid& grid, const Maps& maps, int threads) {
               return to_dict(run_released(threads, py::none(), [&](const Hooks& hooks) {
                 return assess(data, grid, maps, hooks);
               }));
             });
  module.def("fit_total_field", [](const Measurement& data, const Grid& grid, const Maps& object,
                                   double alpha, int threads) {
    return run_released(threads, py::none(), [&](const Hooks& hooks) {
      return fit_total_field(data, grid, object, alpha, hooks);
    });
  });
}

}  // namespace

void bind_tomography(py::module_& module) {
  bind_scan(module);
  bind_forward(module);
  bind_inverse(module);
}

}  // namespace sparsetomo::bindings
