# The extension modules _core and _processor.
find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED HINTS ${site_packages} PATH_SUFFIXES pybind11/share/cmake/pybind11)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
add_library(bindings OBJECT ${binding_sources})
target_link_libraries(bindings PRIVATE pybind11::module)
target_include_directories(bindings PRIVATE cpp/include cpp/src)
# The bindings only convert arguments, so they are optimized for compile time.
target_compile_options(bindings PRIVATE $<$<CONFIG:Release>:-Og>)
target_compile_definitions(bindings PRIVATE SPARSETOMO_VERSION="${PROJECT_VERSION}")
configure_unity_build(bindings ${PROJECT_SOURCE_DIR}/cpp)
if(NOT SPARSETOMO_UNITY)
  target_precompile_headers(bindings PRIVATE
    <pybind11/complex.h> <pybind11/numpy.h> <pybind11/stl.h>)
endif()

# With several instruction sets, each _core goes in _builds/<instruction set>.
list(LENGTH instruction_sets build_count)
foreach(core instruction_set IN ZIP_LISTS core_targets instruction_sets)
  set(directory .)
  if(build_count GREATER 1)
    set(directory _builds/${instruction_set})
  endif()
  # The linker keeps the first copy of an inline function, which must be the core's optimized one.
  Python_add_library(_${core} MODULE WITH_SOABI)
  target_link_libraries(_${core} PRIVATE ${core} bindings)
  set_target_properties(_${core} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${directory})
  install(TARGETS _${core} DESTINATION sparsetomo/${directory} COMPONENT python)
endforeach()

Python_add_library(_processor MODULE WITH_SOABI cpp/processor/python_guard.cpp)
target_link_libraries(_processor PRIVATE processor_check)
install(TARGETS _processor DESTINATION sparsetomo COMPONENT python)
