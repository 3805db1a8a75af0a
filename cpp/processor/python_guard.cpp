// The module _processor, whose attribute `instruction_set` names the build of _core to load.
// It is separate from _core, because loading that runs its static initializers.
#include <Python.h>

#include <cstdlib>
#include <string>

#include "core_builds.hpp"

/// Selects the build that SPARSETOMO_INSTRUCTION_SET names, or else the highest supported one.
static int select_instruction_set(PyObject* module) {
  const char* variable = std::getenv("SPARSETOMO_INSTRUCTION_SET");
  const std::string requested = variable ? variable : "";
  const auto builds = list_core_builds();
  const CoreBuild* selected = requested.empty() ? &builds.front() : nullptr;
  std::string names;
  for (const CoreBuild& build : builds) {
    if (requested.empty() ? !build.missing_feature : requested == build.instruction_set) {
      selected = &build;
    }
    names.append(names.empty() ? "" : ", ").append(build.instruction_set);
  }
  if (!selected) {
    PyErr_Format(PyExc_ImportError,
                 "SPARSETOMO_INSTRUCTION_SET is '%s', but this installation was built for: %s",
                 variable, names.c_str());
    return -1;
  }
  if (selected->missing_feature) {
    PyErr_Format(PyExc_ImportError, kMissingFeatureFormat, selected->instruction_set,
                 selected->missing_feature);
    return -1;
  }
  return PyModule_AddStringConstant(module, "instruction_set", selected->instruction_set);
}

PyMODINIT_FUNC PyInit__processor() {
  static PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(select_instruction_set)},
                                     {}};
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "_processor", {}, 0, {}, slots, {}, {}, {}};
  return PyModuleDef_Init(&definition);
}
