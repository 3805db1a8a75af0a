#include "sparsetomo/sparse.hpp"

#include "convert.hpp"
#include "runtime/require.hpp"

namespace sparsetomo::bindings {
namespace {

/// Calls work(T{}) for the scalar type T that NumPy names by `type_code`.
template <class Work>
py::object dispatch_scalar_type(char type_code, Work&& work) {
  if (type_code == 'f') return work(float{});
  if (type_code == 'd') return work(double{});
  if (type_code == 'F') return work(std::complex<float>{});
  return work(Complex{});
}

template <class T>
MatrixView<T> make_matrix_view(const py::array& matrix) {
  const bool is_row_major = matrix.flags() & py::array::c_style;
  require(py::isinstance<py::array_t<T>>(matrix) && matrix.ndim() == 2 &&
              (is_row_major || matrix.flags() & py::array::f_style),
          "expected a contiguous matrix of the signals' type");
  return {static_cast<const T*>(matrix.data()), matrix.shape(0), matrix.shape(1), !is_row_major};
}

template <class T>
auto wrap_product(py::handle function, Index inputs, Index outputs) {
  return [=](const T* in, T* out) {
    const py::gil_scoped_acquire lock;
    const py::array_t<T, py::array::c_style | py::array::forcecast> result(
        function(py::array_t<T>(inputs, in)));
    require(result.size() == outputs, "the operator gave ", result.size(), " values, not ",
            outputs);
    std::copy_n(result.data(), outputs, out);
  };
}

/// `source` is a matrix, or a tuple (rows, cols, apply, adjoint, atom norms).
template <class T>
Dictionary<T> convert_to_dictionary(const py::object& source) {
  if (py::isinstance<py::array>(source)) return make_matrix_view<T>(source);
  const py::tuple parts(source);
  const auto rows = parts[0].cast<Index>(), cols = parts[1].cast<Index>();
  return Operator<T>{rows, cols, wrap_product<T>(parts[2], cols, rows),
                     wrap_product<T>(parts[3], rows, cols), parts[4].cast<std::vector<double>>()};
}

template <class T>
py::object move_to_array(std::vector<T>& values) {
  Matrix<T> row;
  row.rows = 1;
  row.cols = std::ssize(values);
  row.values = std::move(values);
  return py::cast(std::move(row))[py::int_(0)];
}

py::object encode(const std::string& solver, const py::object& dictionary, const py::array& signals,
                  double parameter, const py::object& options, int threads,
                  const py::object& progress) {
  const bool is_greedy = py::isinstance<GreedyOptions>(options);
  const auto pursuit = is_greedy ? options.cast<GreedyOptions>() : GreedyOptions{};
  const auto convex = is_greedy ? SolveOptions{} : options.cast<SolveOptions>();
  return dispatch_scalar_type(signals.dtype().char_(), [&]<class T>(T) -> py::object {
    const Dictionary<T> atoms = convert_to_dictionary<T>(dictionary);
    const MatrixView<T> rows = make_matrix_view<T>(signals);
    Codes<T> codes = run_released(threads, progress, [&](const Hooks& hooks) {
      if (solver == "fista") return fista<T>(atoms, rows, parameter, convex, hooks);
      if (solver == "lasso") return lasso<T>(atoms, rows, parameter, convex, hooks);
      if (solver == "omp") return omp<T>(atoms, rows, pursuit, hooks);
      if (solver == "cosamp") return cosamp<T>(atoms, rows, pursuit, hooks);
      return basis_pursuit<T>(atoms, rows, parameter, convex, hooks);
    });
    return py::make_tuple(move_to_array(codes.values), move_to_array(codes.atoms),
                          move_to_array(codes.starts), codes.unconverged);
  });
}

py::object learn_from_matrix(const py::array& samples, const std::optional<py::array>& known,
                             const LearnOptions& options, int threads, const py::object& progress) {
  const auto mask = known ? make_matrix_view<std::uint8_t>(*known) : MatrixView<std::uint8_t>{};
  return dispatch_scalar_type(samples.dtype().char_(), [&]<class T>(T) {
    const MatrixView<T> rows = make_matrix_view<T>(samples);
    return py::cast(run_released(threads, progress, [&](const Hooks& hooks) {
      return learn_dictionary<T>(rows, options, mask, hooks);
    }));
  });
}

/// `next` returns a matrix of samples, or None at the end.
py::object learn_from_stream(const py::function& next, char type_code, Index count,
                             const LearnOptions& options, int threads, const py::object& progress) {
  return dispatch_scalar_type(type_code, [&]<class T>(T) {
    const SampleStream<T> stream{[&] {
                                   const py::gil_scoped_acquire lock;
                                   const py::object chunk = next();
                                   return chunk.is_none() ? Matrix<T>() : chunk.cast<Matrix<T>>();
                                 },
                                 count};
    return py::cast(run_released(threads, progress, [&](const Hooks& hooks) {
      return learn_dictionary<T>(stream, options, hooks);
    }));
  });
}

}  // namespace

void bind_sparse(py::module_& module) {
  py::class_<SolveOptions>(module, "SolveOptions")
      .def(py::init<>())
      .def(py::init<bool, double, Index>())
      .def_readonly("tolerance", &SolveOptions::tolerance)
      .def_readonly("max_iterations", &SolveOptions::max_iterations);
  py::class_<GreedyOptions>(module, "GreedyOptions")
      .def(py::init<std::optional<Index>, std::optional<double>, bool, bool>());
  py::class_<LearnOptions>(module, "LearnOptions")
      .def(py::init<>())
      .def(py::init<Index, std::optional<double>, Index, Index, std::uint64_t, bool>())
      .def_readonly("atoms", &LearnOptions::atoms)

      .def_readonly("epochs", &LearnOptions::epochs)
      .def_readonly("seed", &LearnOptions::seed);
  module.def("encode", &encode);
  module.def("learn_from_matrix", &learn_from_matrix);
  module.def("learn_from_stream", &learn_from_stream);
}

}  // namespace sparsetomo::bindings
