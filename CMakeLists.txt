cmake_minimum_required(VERSION 3.25)

file(STRINGS include/ndcuda/version.hpp version REGEX "^#define")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(ndcuda VERSION ${version} DESCRIPTION "Typed N-dimensional GPU arrays for C++20" LANGUAGES CXX)

option(NDCUDA_WERROR "Treat compiler warnings as errors" OFF)
option(NDCUDA_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(NDCUDA_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(NDCUDA_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  # Off until asked for, because these tests fetch a compiler. ./dev test asks.
  option(NDCUDA_TEST_PACKAGING "Add the tests of installs, other compilers and older xtensor" OFF)
  option(NDCUDA_BUILD_PYTHON "Build the example extension and add the Python tests" OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
include(cmake/components.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed_sources.cmake)
include(cmake/unity.cmake)
include(cmake/warnings.cmake)

ndcuda_require_cuda()
find_package(Threads REQUIRED)
find_package(OpenMP QUIET COMPONENTS CXX)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(sort|linalg|fft)/[^/]*$") # see cmake/components.cmake
add_library(ndcuda ${sources})
add_library(ndcuda::ndcuda ALIAS ndcuda)
ndcuda_batch_by_folder(ndcuda)
ndcuda_embed_sources(ndcuda)
ndcuda_enable_warnings(ndcuda -Wpedantic -Wshadow -Wconversion)
# Its results are the documented ones whatever flags the enclosing project has.
set(ndcuda_exact_math -fno-fast-math -ffp-contract=off)
target_compile_options(ndcuda PRIVATE ${ndcuda_exact_math})
# Otherwise g++ inlines no public function of position-independent code.
target_compile_options(ndcuda PRIVATE -fno-semantic-interposition)
target_compile_features(ndcuda PUBLIC cxx_std_20)
# For a user's .cu files. Not cuda_std_20, which CMake knows for nvcc only from 3.25.2.
target_compile_options(ndcuda INTERFACE
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<NOT:$<BOOL:$<TARGET_PROPERTY:CUDA_STANDARD>>>>:-std=c++20>")
target_include_directories(ndcuda
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_link_libraries(ndcuda PRIVATE ndcuda::cuda Threads::Threads)
set_target_properties(ndcuda PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(OpenMP_CXX_FOUND)
  target_link_libraries(ndcuda PRIVATE OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found, so host arrays will use one thread.")
  target_compile_options(ndcuda PRIVATE -Wno-unknown-pragmas)
endif()

ndcuda_add_components(ndcuda_components)

if(NDCUDA_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/archive.cmake)
  endif()
endif()
if(NDCUDA_BUILD_PYTHON)
  ndcuda_provide_python()
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(NDCUDA_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(NDCUDA_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
