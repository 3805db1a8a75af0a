# Sets `instruction_sets`, lowest first, and defines the target processor_check, which is compiled
# without them so that it runs on any processor and can report a missing feature.
set(instruction_sets ${SPARSETOMO_ARCH})
if(SPARSETOMO_ARCH STREQUAL portable)
  set(instruction_sets x86-64-v2 x86-64-v3 x86-64-v4)
endif()

# The names that __builtin_cpu_supports accepts in clang 14 and in GCC 12.
set(features
  sse3 ssse3 sse4.1 sse4.2 sse4a popcnt avx avx2 fma fma4 bmi bmi2 gfni avx512f avx512cd avx512vl
  avx512bw avx512dq avx512ifma avx512vbmi avx512vbmi2 avx512vnni avx512bitalg avx512vpopcntdq)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND features avxvnni avx512bf16 avx512fp16)
endif()

set(initializers "")
foreach(instruction_set ${instruction_sets})
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -march=${instruction_set} -dM -E -x c++ /dev/null
    OUTPUT_VARIABLE macros ERROR_VARIABLE error_message RESULT_VARIABLE exit_code)
  if(exit_code)
    message(FATAL_ERROR "The compiler rejects SPARSETOMO_ARCH=${SPARSETOMO_ARCH}: ${error_message}")
  endif()
  string(APPEND initializers "CoreBuild{\"${instruction_set}\",\n")
  foreach(feature ${features})
    string(TOUPPER ${feature} macro)
    string(REPLACE . _ macro ${macro})
    if(macros MATCHES "#define __${macro}__ ")
      string(APPEND initializers "  !__builtin_cpu_supports(\"${feature}\") ? \"${feature}\" :\n")
    endif()
  endforeach()
  string(APPEND initializers "  nullptr},\n")
endforeach()
file(CONFIGURE OUTPUT processor/core_builds.inc CONTENT "${initializers}" @ONLY)

add_library(processor_check INTERFACE)
target_include_directories(processor_check INTERFACE ${PROJECT_BINARY_DIR}/processor)
