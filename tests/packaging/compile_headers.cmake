# Test step: every public header, and a program that uses them, must pass the command COMPILE.
# With EACH_ALONE, each header must pass by itself instead.
cmake_minimum_required(VERSION 3.25)

file(GLOB_RECURSE headers RELATIVE "${INCLUDE_DIR}" "${INCLUDE_DIR}/*.hpp")
list(FILTER headers EXCLUDE REGEX "/detail/")
if(NOT HAS_NANOBIND)
  list(REMOVE_ITEM headers ndcuda/nanobind.hpp)
endif()

# Warnings in other libraries are not ours to fix.
list(TRANSFORM DEPENDENCIES PREPEND "-isystem;")

function(compile)
  list(TRANSFORM ARGN REPLACE ".+" "#include <\\0>\n" OUTPUT_VARIABLE lines)
  file(WRITE "${SOURCE}" ${lines})
  execute_process(COMMAND ${COMPILE} "-I${INCLUDE_DIR}" ${DEPENDENCIES} "${SOURCE}"
                  RESULT_VARIABLE failed)
  if(failed)
    list(JOIN ARGN " " names)
    message(FATAL_ERROR "Could not compile: ${names}")
  endif()
endfunction()

if(EACH_ALONE)
  foreach(header IN LISTS headers)
    compile(${header})
  endforeach()
else()
  compile(${headers} "${CMAKE_CURRENT_LIST_DIR}/consumer/everyday.cpp")
endif()
