# Tests of an installed sparsetomo through its public headers. CI runs them under the sanitizers.
# Those in internal/ are built with the core instead, by cpp/cmake/developer.cmake.
cmake_minimum_required(VERSION 3.22)
project(sparsetomo_tests LANGUAGES CXX)

find_package(doctest REQUIRED)
find_package(sparsetomo REQUIRED)
find_package(Threads REQUIRED)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest sparsetomo::sparsetomo Threads::Threads)

enable_testing()
foreach(name tomography sparse imaging)
  add_executable(test_${name} test_${name}.cpp)
  target_link_libraries(test_${name} PRIVATE test_main)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
