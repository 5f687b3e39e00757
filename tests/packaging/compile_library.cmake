# Test step: a compiler must take the library, unoptimised and a folder at a time, and then every
# public header with a user's file. COMPILER is its path, or GXX the version of a g++ to fetch.
cmake_minimum_required(VERSION 3.25)

if(GXX)
  include("${SOURCE_DIR}/cmake/dependencies.cmake")
  ndcuda_provide_gxx(COMPILER ${GXX})
  if(NOT COMPILER)
    message(FATAL_ERROR "g++ ${GXX} is not installed and could not be fetched.")
  endif()
endif()

set(object "${SOURCE}.o")
set(COMPILE "${COMPILER}" -std=c++20 -Wall -Wextra -Werror -c -o "${object}")
# clang finds a deprecated call inside the std::stable_sort of libstdc++ 12.
set(library_flags -fopenmp -Wno-deprecated-declarations)
list(TRANSFORM DEPENDENCIES PREPEND "-isystem;" OUTPUT_VARIABLE system_folders)
file(GLOB folders "${SOURCE_DIR}/src/*")
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  if(EXISTS "${folder}/CMakeLists.txt" AND NOT name IN_LIST COMPONENTS)
    continue()
  endif()
  file(GLOB sources "${folder}/*.cpp")
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
  file(WRITE "${SOURCE}" ${sources})
  execute_process(
    COMMAND ${COMPILE} ${library_flags} "-I${INCLUDE_DIR}" "-I${SOURCE_DIR}/src"
            "-I${SOURCE_DIR}" ${system_folders} "${SOURCE}"
    RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Could not compile src/${name}")
  endif()
endforeach()

list(APPEND COMPILE -O2)
include("${CMAKE_CURRENT_LIST_DIR}/compile_headers.cmake")
