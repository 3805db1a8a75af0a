#include "sparsetomo/patches.hpp"

#include "convert.hpp"

namespace sparsetomo::bindings {

void bind_patches(py::module_& module) {
  module.def("learn_patch_dictionary",
             [](const std::vector<Matrix<float>>& images, const std::vector<Index>& depths,
                Index groups, std::uint64_t seed, int threads, const py::object& progress) {
               return run_released(threads, progress, [&](const Hooks& hooks) {
                 return depths.empty()
                            ? learn_patch_dictionary(images, groups, seed, hooks)
                            : learn_volume_dictionary(images, depths, groups, seed, hooks);
               });
             });
}

}  // namespace sparsetomo::bindings
