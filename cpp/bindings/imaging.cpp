#include "sparsetomo/imaging.hpp"

#include "convert.hpp"

namespace sparsetomo::bindings {

void bind_imaging(py::module_& module) {
  using imaging::Channels;
  module.attr("MAX_PIXELS") = imaging::kMaxPixels;
  module.attr("MAX_CHANNELS") = imaging::kMaxChannels;
  module.attr("MAX_COILS") = imaging::kMaxCoils;
  module.def("inpaint", [](const Channels<double>& image, const Channels<std::uint8_t>& known,
                           int threads, const py::object& progress) {
    return run_released(threads, progress,
                        [&](const Hooks& hooks) { return imaging::inpaint(image, known, hooks); });
  });
  module.def("superresolve", [](const Channels<double>& image, Index factor, double lowest,
                                double highest, int threads, const py::object& progress) {
    return run_released(threads, progress, [&](const Hooks& hooks) {
      return imaging::superresolve(image, factor, {lowest, highest}, hooks);
    });
  });
  module.def("mri", [](const Channels<Complex>& kspace, int threads, const py::object& progress) {
    return run_released(threads, progress,
                        [&](const Hooks& hooks) { return imaging::mri(kspace, hooks); });
  });
}

}  // namespace sparsetomo::bindings
