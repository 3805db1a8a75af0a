# A unity build compiles the files of one directory as one translation unit, so that the Eigen
# templates that they share are instantiated and optimized once.

# Sets `output` to the names that `source` defines in its unnamed namespaces, which is where
# clang-format starts a declaration in the first column.
function(find_local_names source output)
  file(READ ${source} text)
  string(REGEX REPLACE "[][;]" "{" text "${text}")  # These characters would delimit a CMake list.
  string(REGEX REPLACE "\n}  // namespace\n" "@" text "${text}")
  string(REGEX MATCHALL "\nnamespace {[^@]*" text "${text}")
  string(REGEX MATCHALL "\n[A-Za-z][^\n=({]*|, k[A-Za-z0-9]+ =" declarations "${text}")
  list(TRANSFORM declarations REPLACE "( final)?( : .*| =| )?$" "")
  list(TRANSFORM declarations REPLACE "^.*[ \n*&]" "")
  list(FILTER declarations INCLUDE REGEX "^[A-Za-z0-9_]+$")
  list(REMOVE_ITEM declarations namespace)
  set(${output} ${declarations} PARENT_SCOPE)
endfunction()

# Replaces the sources of `target`, which are under `root`, by groups if SPARSETOMO_UNITY is on.
# Each source joins the first group of its directory that defines none of its local names, so that a
# unity build accepts the same code as a build of separate files.
function(configure_unity_build target root)
  if(NOT SPARSETOMO_UNITY)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources source_count)
  foreach(source ${sources})
    get_source_file_property(definitions ${source} COMPILE_DEFINITIONS)
    if(definitions)
      list(APPEND separate_sources ${source})
      continue()
    endif()
    find_local_names(${source} names)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${root} OUTPUT_VARIABLE relative_path)
    string(REGEX MATCH "^[^/]+" directory ${relative_path})
    foreach(index RANGE ${source_count})
      set(group ${directory}_${index})
      set(new_names ${names})
      list(REMOVE_ITEM new_names "" ${names_in_${group}})
      if("${new_names}" STREQUAL "${names}")
        break()
      endif()
    endforeach()
    list(APPEND groups ${group})
    list(APPEND names_in_${group} ${names})
    list(APPEND includes_in_${group} "#include \"${source}\"")
  endforeach()

  # The largest groups are listed first, so that no long compilation runs alone at the end.
  list(REMOVE_DUPLICATES groups)
  foreach(group ${groups})
    list(LENGTH includes_in_${group} file_count)
    list(JOIN includes_in_${group} "\n" text)
    set(path ${PROJECT_BINARY_DIR}/unity/${target}/${file_count}_${group}.cpp)
    file(CONFIGURE OUTPUT ${path} CONTENT "${text}\n" @ONLY)
    list(APPEND paths ${path})
  endforeach()
  list(SORT paths COMPARE NATURAL ORDER DESCENDING)
  set_target_properties(${target} PROPERTIES SOURCES "${paths};${separate_sources}")
  # GCC treats an included source file as a header, where it warns of types with local linkage.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
