# The shared library and its CMake package.
include(CMakePackageConfigHelpers)

function(add_shared_library target core)
  add_library(${target} SHARED cpp/processor/library_guard.cpp)
  target_link_libraries(${target} PRIVATE ${core} processor_check)
  # Before 1.0 a minor release may change the binary interface.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME sparsetomo
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

add_shared_library(sparsetomo core)
target_compile_features(sparsetomo PUBLIC cxx_std_20)
target_include_directories(sparsetomo INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The dynamic loader of glibc 2.33 and later prefers the highest of these that the CPU supports.
foreach(core instruction_set IN ZIP_LISTS core_targets instruction_sets)
  if(NOT core STREQUAL "core")
    set(target sparsetomo_${instruction_set})
    set(directory glibc-hwcaps/${instruction_set})
    add_shared_library(${target} ${core})
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${directory})
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${directory} NAMELINK_SKIP)
  endif()
endforeach()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/sparsetomo)
write_basic_package_version_file(sparsetomoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS sparsetomo EXPORT sparsetomo)
install(EXPORT sparsetomo FILE sparsetomoConfig.cmake NAMESPACE sparsetomo:: DESTINATION ${package_directory})
install(FILES ${PROJECT_BINARY_DIR}/sparsetomoConfigVersion.cmake DESTINATION ${package_directory})
install(DIRECTORY cpp/include/sparsetomo TYPE INCLUDE)
