#include "convert.hpp"
#include "runtime/require.hpp"

namespace sparsetomo::bindings {

void bind_sparse(py::module_& module);
void bind_imaging(py::module_& module);
void bind_tomography(py::module_& module);
void bind_prior_knowledge(py::module_& module);
void bind_linearize(py::module_& module);
void bind_calibrate(py::module_& module);
void bind_patches(py::module_& module);
void bind_uncertainty(py::module_& module);

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = SPARSETOMO_VERSION;
  module.def("default_threads", &default_threads,
             "The threads that a call uses by default: every core, or OMP_NUM_THREADS.");
  module.def("built_with_openmp", &built_with_openmp,
             "Whether one solve can use several threads in this build.");
  module.def("require_memory", &require_memory);
  bind_tomography(module);
  bind_prior_knowledge(module);
  bind_linearize(module);
  bind_calibrate(module);
  bind_sparse(module);
  bind_imaging(module);
  bind_patches(module);
  bind_uncertainty(module);
}

}  // namespace sparsetomo::bindings
