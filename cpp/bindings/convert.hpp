// Conversions that every binding shares.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "sparsetomo/core.hpp"

namespace pybind11::detail {

/// Matrix<T> to and from a 2-D NumPy array. A returned matrix hands over its memory.
template <class T>
struct type_caster<sparsetomo::Matrix<T>> {
  PYBIND11_TYPE_CASTER(sparsetomo::Matrix<T>, const_name("numpy.ndarray"));

  bool load(handle source, bool) {
    const auto numbers = array_t<T, array::c_style | array::forcecast>::ensure(source);
    if (!numbers || numbers.ndim() != 2) return false;
    value.rows = numbers.shape(0);
    value.cols = numbers.shape(1);
    value.values.assign(numbers.data(), numbers.data() + numbers.size());
    return true;
  }

  static handle cast(sparsetomo::Matrix<T> matrix, return_value_policy, handle) {
    auto* values = new std::vector<T>(std::move(matrix.values));
    const capsule owner(values, [](void* held) { delete static_cast<std::vector<T>*>(held); });
    return array_t<T>({matrix.rows, matrix.cols}, values->data(), owner).release();
  }
};

}  // namespace pybind11::detail

namespace sparsetomo::bindings {

namespace py = pybind11;

/// Returns work(hooks), run without the interpreter lock. Ctrl-C cancels it, and `progress` is
/// None or a callable (stage, done, total). Signals reach the main thread only, so work on other
/// threads is cancelled by a `progress` whose method `poll` raises.
template <class Work>
auto run_released(int threads, const py::object& progress, Work&& work) {
  Hooks hooks;
  hooks.threads = threads;
  hooks.cancelled = [&progress] {
    const py::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (py::hasattr(progress, "poll")) progress.attr("poll")();
    return false;
  };
  if (!progress.is_none()) {
    hooks.progress = [&progress](std::string_view stage, Index done, Index total) {
      const py::gil_scoped_acquire lock;
      progress(stage, done, total);
    };
  }
  const py::gil_scoped_release unlocked;
  return work(hooks);
}

}  // namespace sparsetomo::bindings
