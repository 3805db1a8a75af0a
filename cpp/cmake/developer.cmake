# Programs that include the core's internal headers, and are therefore compiled with its options.
function(add_internal_executable target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE cpp/src)
  target_link_libraries(${target} PRIVATE core numerical_libraries)
  target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:core,COMPILE_OPTIONS>)
  target_precompile_headers(${target} REUSE_FROM core)
  # A precompiled header is valid only with the -fPIC that it was compiled with, not -fPIE.
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()

add_internal_executable(bench_core bench/bench_core.cpp)
add_internal_executable(bench_threads bench/bench_threads.cpp)

find_package(doctest REQUIRED)
file(GLOB test_sources CONFIGURE_DEPENDS cpp/tests/internal/*.cpp)
add_internal_executable(test_internal ${PROJECT_SOURCE_DIR}/cpp/tests/main.cpp ${test_sources})
target_link_libraries(test_internal PRIVATE doctest::doctest)
