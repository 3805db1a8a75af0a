cmake_minimum_required(VERSION 3.22)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(sparsetomo VERSION ${version} LANGUAGES CXX)

option(SPARSETOMO_PYTHON "Build the Python extension instead of the C++ library" OFF)
option(SPARSETOMO_DEVELOPER "Also build the operators' tests and the C++ benchmark" OFF)
option(SPARSETOMO_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)
set(default_arch native)
if(DEFINED ENV{SPARSETOMO_ARCH})
  set(default_arch $ENV{SPARSETOMO_ARCH})
endif()
set(SPARSETOMO_ARCH ${default_arch} CACHE STRING "Processor to build for: native, x86-64-v3, ...")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${SPARSETOMO_WARNINGS_AS_ERRORS}>:-Werror>)

include(GNUInstallDirs)
include(cpp/cmake/dependencies.cmake)
include(cpp/cmake/processor.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
add_library(core OBJECT ${sources})
target_include_directories(core PUBLIC cpp/include PRIVATE cpp/src)
target_link_libraries(core PRIVATE numerical_libraries)
target_compile_options(core PRIVATE -march=${SPARSETOMO_ARCH} -fno-math-errno -ffp-contract=fast)
# GCC alone: plain complex products, and no false alarms from inside its own AVX-512 headers.
target_compile_options(core PRIVATE
  "$<$<CXX_COMPILER_ID:GNU>:-fcx-fortran-rules;-Wno-maybe-uninitialized;-Wno-uninitialized>")

# Parsing these takes as long as compiling most files does.
target_precompile_headers(core PRIVATE <Eigen/Core> <xsimd/xsimd.hpp>)

include(cpp/cmake/patch_dictionary.cmake)
set(disc_file ${PROJECT_SOURCE_DIR}/cpp/data/discs.npy)
set_source_files_properties(cpp/src/inverse/disc_dictionary.cpp PROPERTIES
  OBJECT_DEPENDS ${disc_file} COMPILE_DEFINITIONS SPARSETOMO_DISC_FILE="${disc_file}")

if(SPARSETOMO_PYTHON)
  include(cpp/cmake/python.cmake)
else()
  include(cpp/cmake/library.cmake)
endif()

if(SPARSETOMO_DEVELOPER)
  # These reach inside the core, so they are compiled as it is.
  foreach(source cpp/tests/test_operators.cpp bench/bench_core.cpp)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE cpp/src)
    target_link_libraries(${name} PRIVATE core numerical_libraries)
    target_compile_options(${name} PRIVATE $<TARGET_PROPERTY:core,COMPILE_OPTIONS>)
  endforeach()
endif()
