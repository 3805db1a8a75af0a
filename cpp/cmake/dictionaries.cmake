# Embeds the dictionaries of cpp/data in the core.

# Fails unless `file` has the layout that the core reads without parsing: a .npy header of 128
# bytes, then a complete float16 matrix in row order. `rows` and `cols` are regular expressions.
function(check_dictionary_file file rows cols)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} header LIMIT_INPUT 128 REGEX "descr")
  if(NOT header MATCHES "'<f2', 'fortran_order': False, 'shape': \\((${rows}), (${cols})\\)")
    message(FATAL_ERROR "${file} must be a .npy file of float16 in row order with shape "
      "(${rows}, ${cols}), but its header is \"${header}\"")
  endif()
  math(EXPR expected_size "128 + 2 * ${CMAKE_MATCH_1} * ${CMAKE_MATCH_2}")
  file(SIZE ${file} size)
  if(NOT size EQUAL expected_size)
    message(FATAL_ERROR "${file} has ${size} bytes, expected ${expected_size}")
  endif()
endfunction()

function(embed_patch_dictionary name rows output)
  set(patch_file ${PROJECT_SOURCE_DIR}/cpp/data/${name})
  check_dictionary_file(${patch_file} ${rows} "[0-9]+")
  file(READ ${patch_file} patch_bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," patch_bytes ${patch_bytes})
  file(CONFIGURE OUTPUT generated/${output} CONTENT ${patch_bytes})
endfunction()

embed_patch_dictionary(patches.npy 36 patch_dictionary.inc)
embed_patch_dictionary(volume_patches.npy 64 volume_patch_dictionary.inc)

set(disc_file ${PROJECT_SOURCE_DIR}/cpp/data/discs.npy)
check_dictionary_file(${disc_file} 1024 4096)
set_source_files_properties(cpp/src/inverse/disc_dictionary.cpp PROPERTIES
  OBJECT_DEPENDS ${disc_file} COMPILE_DEFINITIONS SPARSETOMO_DISC_FILE="${disc_file}")
