// The option values of reconstruct.hpp that are not plain data.
#include <pybind11/functional.h>

#include "convert.hpp"
#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo::bindings {

void bind_prior_knowledge(py::module_& module) {
  py::class_<Regions>(module, "Regions").def(py::init<Grid, Matrix<int>>());
  // pybind11's wrapper takes the interpreter lock to call, copy or destroy the function.
  py::class_<Denoiser>(module, "Denoiser").def(py::init<decltype(Denoiser::apply)>());
}

}  // namespace sparsetomo::bindings
