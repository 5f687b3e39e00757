# Must-not-compile tests.

set(ndcuda_misuse_header "${CMAKE_CURRENT_BINARY_DIR}/misuse_core.hpp")

# Parsing the core once for all cases makes each about four times as quick.
function(ndcuda_precompile_for_misuse)
  file(CONFIGURE OUTPUT "${ndcuda_misuse_header}" CONTENT "#include <ndcuda/ndcuda.hpp>\n")
  add_test(NAME misuse.precompile COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -w
    "-I${PROJECT_SOURCE_DIR}/include" -x c++-header "${ndcuda_misuse_header}"
    -o "${ndcuda_misuse_header}.gch")
  set_tests_properties(misuse.precompile PROPERTIES LABELS misuse FIXTURES_SETUP misuse_header)
endfunction()

# A source holds branches of this form, and compiles when none is chosen:
#   #if defined(CASE_name)  // expect: regular expression
function(ndcuda_add_misuse_tests source)
  cmake_path(GET source STEM topic)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" text)
  string(REGEX MATCHALL "defined\\(CASE_[A-Za-z0-9_]+\\)" cases "${text}")
  list(TRANSFORM cases REPLACE "defined\\(CASE_(.*)\\)" "\\1")
  list(REMOVE_DUPLICATES cases)

  # Echoed source lines could match the expression in place of the diagnostic.
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    set(no_echo -fno-caret-diagnostics)
  else()
    set(no_echo -fno-diagnostics-show-caret)
  endif()
  set(includes "${PROJECT_SOURCE_DIR}/include"
    "$<TARGET_PROPERTY:ndcuda::xtensor,INTERFACE_INCLUDE_DIRECTORIES>"
    "$<TARGET_PROPERTY:ndcuda::dlpack,INTERFACE_INCLUDE_DIRECTORIES>")

  foreach(case IN LISTS cases ITEMS "")
    set(name "misuse.${topic}.${case}")
    if(case STREQUAL "")
      set(name "misuse.${topic}")
    endif()
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}"
      "-DCXX=${CMAKE_CXX_COMPILER}" "-DFLAGS=${no_echo}" "-DINCLUDES=${includes}"
      "-DSOURCE=${source}" "-DCASE=${case}" "-DPRECOMPILED=${ndcuda_misuse_header}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_misuse.cmake")
    set_tests_properties(${name} PROPERTIES
      LABELS misuse ENVIRONMENT LC_ALL=C FIXTURES_REQUIRED misuse_header)
  endforeach()
endfunction()
