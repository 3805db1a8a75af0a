// linearize.hpp.
#include "sparsetomo/linearize.hpp"

#include "convert.hpp"

namespace sparsetomo::bindings {

void bind_linearize(py::module_& module) {
  py::class_<LinearizedModel>(module, "LinearizedModel")
      .def("get_predicted", [](const LinearizedModel& model) { return model.get_predicted(); })
      .def("apply_jacobian",
           [](const LinearizedModel& model, const Matrix<Complex>& change, int threads) {
             return run_released(threads, py::none(), [&](const Hooks& hooks) {
               return model.apply_jacobian(change, hooks);
             });
           })
      .def("apply_jacobian_adjoint",
           [](const LinearizedModel& model, const FieldData& fields, int threads) {
             return run_released(threads, py::none(), [&](const Hooks& hooks) {
               return model.apply_jacobian_adjoint(fields, hooks);
             });
           });
  py::class_<ForwardModel>(module, "ForwardModel")
      .def(py::init<const Grid&, const Setup&, double>())
      .def("linearize",
           [](const ForwardModel& model, const std::vector<Maps>& objects, int threads) {
             return run_released(threads, py::none(), [&](const Hooks& hooks) {
               return model.linearize(objects, hooks);
             });
           });
}

}  // namespace sparsetomo::bindings
