# The object libraries of everything under cpp/src, one for each of `instruction_sets`, since the
# SIMD width is part of the data layout. They are listed in `core_targets`; the first is `core`.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/src/*.cpp)

function(add_core_library target instruction_set)
  add_library(${target} OBJECT ${core_sources})
  target_include_directories(${target} PUBLIC cpp/include
    PRIVATE cpp/src ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(${target} PRIVATE numerical_libraries)
  target_compile_options(${target} PRIVATE
    -march=${instruction_set} -fno-math-errno -ffp-contract=fast)
  # GCC only: inline complex products, and no false warnings from its AVX-512 headers.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-fcx-fortran-rules;-Wno-maybe-uninitialized;-Wno-uninitialized>")
  # Parsing these headers takes longer than compiling most files does.
  target_precompile_headers(${target} PRIVATE <Eigen/Core> <xsimd/xsimd.hpp> <algorithm>
    <functional> <map> <memory> <mutex> <numbers> <numeric> <optional> <random> <ranges> <span>
    <sstream> <variant>)
  configure_unity_build(${target} ${PROJECT_SOURCE_DIR}/cpp/src)
endfunction()

set(core_targets ${instruction_sets})
list(TRANSFORM core_targets PREPEND core_)
list(TRANSFORM core_targets REPLACE ".+" core AT 0)
foreach(target instruction_set IN ZIP_LISTS core_targets instruction_sets)
  add_core_library(${target} ${instruction_set})
endforeach()
