# GoogleTest and Google Benchmark.

# Defines the targets of the CMake package `package`, at `version` or later, if it can be had.
# `name` is its upstream release, and further arguments are its conda-forge packages.
function(ndcuda_provide_package package version name)
  find_package(${package} ${version} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    ndcuda_conda_install(prefix ${name} PACKAGES ${ARGN})
    if(prefix)
      find_package(${package} ${version} CONFIG QUIET PATHS "${prefix}" NO_DEFAULT_PATH)
    endif()
  endif()
  if(${package}_FOUND)
    message(STATUS "Using ${name} ${${package}_VERSION} from ${${package}_DIR}")
    return()
  endif()
  ndcuda_fetch_release(source ${name})
  if(source)
    message(STATUS "Using ${name} from ${source}")
    add_subdirectory("${source}" "${PROJECT_BINARY_DIR}/${name}" EXCLUDE_FROM_ALL SYSTEM)
  endif()
endfunction()

# Defines GTest::gtest_main and GTest::gmock.
function(ndcuda_require_googletest)
  set(INSTALL_GTEST OFF)
  ndcuda_provide_package(GTest 1.12 googletest gtest=1.17.0 gmock=1.17.0)
  if(NOT TARGET GTest::gtest_main OR NOT TARGET GTest::gmock)
    ndcuda_missing("GoogleTest 1.12 or later, with GoogleMock, for its tests"
      "Install it (Debian: libgtest-dev and libgmock-dev), or configure with -DBUILD_TESTING=OFF.")
  endif()
endfunction()

# Defines benchmark::benchmark.
function(ndcuda_require_benchmark)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # lets the variables below stand for its options
  set(BENCHMARK_ENABLE_INSTALL OFF)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_WERROR OFF)
  ndcuda_provide_package(benchmark 1.7 benchmark benchmark=1.9.4)
  if(NOT TARGET benchmark::benchmark)
    ndcuda_missing("Google Benchmark 1.7 or later for its benchmarks"
      "Install it (Debian: libbenchmark-dev), or configure with -DNDCUDA_BUILD_BENCHMARKS=OFF.")
  endif()
endfunction()
