# The target numerical_libraries: Eigen, xsimd, pocketfft and, where there is one, OpenMP.
# The headers are the system's, or those inside the Python packages cmeel-eigen and pythran.
find_package(Python QUIET COMPONENTS Interpreter)
set(site_packages ${CMAKE_PREFIX_PATH})
if(Python_FOUND)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import sys; print(';'.join(filter(None, sys.path)), end='')"
    OUTPUT_VARIABLE python_path)
  list(APPEND site_packages ${python_path})
endif()
find_path(EIGEN_INCLUDE_DIR Eigen/Core REQUIRED
  HINTS ${site_packages} PATH_SUFFIXES cmeel.prefix/include/eigen3 eigen3)
find_path(XSIMD_INCLUDE_DIR xsimd/xsimd.hpp REQUIRED HINTS ${site_packages} PATH_SUFFIXES pythran)
file(STRINGS ${XSIMD_INCLUDE_DIR}/xsimd/config/xsimd_config.hpp unsupported_version
  REGEX "define XSIMD_VERSION_MAJOR ([0-9]|1[0-3])$")
if(unsupported_version)
  message(FATAL_ERROR "The xsimd in ${XSIMD_INCLUDE_DIR} is older than 14. Set XSIMD_INCLUDE_DIR to a "
    "newer one, or run `pip install pythran==0.19.0` and configure a fresh build directory.")
endif()
find_file(POCKETFFT_HEADER NAMES pocketfft.hpp pocketfft_hdronly.h REQUIRED
  HINTS ${site_packages} PATH_SUFFIXES pythran/pythonic/numpy/fft)
cmake_path(GET POCKETFFT_HEADER PARENT_PATH pocketfft_directory)
cmake_path(GET POCKETFFT_HEADER FILENAME pocketfft_name)

add_library(numerical_libraries INTERFACE)
target_include_directories(numerical_libraries SYSTEM INTERFACE
  ${EIGEN_INCLUDE_DIR} ${XSIMD_INCLUDE_DIR} ${pocketfft_directory})
# The libraries start no threads, so that the thread count and cancellation apply to every loop.
target_compile_definitions(numerical_libraries INTERFACE
  EIGEN_DONT_PARALLELIZE POCKETFFT_NO_MULTITHREADING "POCKETFFT_HEADER=<${pocketfft_name}>")

find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(numerical_libraries INTERFACE OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found: sparsetomo will run on one thread.")
  target_compile_options(numerical_libraries INTERFACE -fopenmp-simd)
endif()
