include("${PROJECT_SOURCE_DIR}/cmake/testing/googletest_suites.cmake")
include("${PROJECT_SOURCE_DIR}/cmake/testing/gpu_switch.cmake")
include("${PROJECT_SOURCE_DIR}/cmake/testing/misuse.cmake")

ndcuda_require_googletest()
ndcuda_require_xtensor()
ndcuda_require_dlpack()
ndcuda_require_cccl()

# Everything that ctest needs built.
add_custom_target(ndcuda_test_binaries)
add_dependencies(ndcuda_test_binaries ndcuda)

set(programs_dir "${CMAKE_CURRENT_BINARY_DIR}/programs")

# What test code compiles with, apart from xtensor, whose version varies.
add_library(ndcuda_test_options INTERFACE)
target_include_directories(ndcuda_test_options INTERFACE
  "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_compile_definitions(ndcuda_test_options INTERFACE
  "NDCUDA_TEST_PROGRAMS_DIR=\"${programs_dir}\"")
target_link_libraries(ndcuda_test_options INTERFACE
  ndcuda::ndcuda ndcuda::cuda ndcuda::cccl ndcuda::dlpack Threads::Threads)

function(ndcuda_compile_as_test target optimisation)
  # Tests of errors discard the results of calls that should throw.
  ndcuda_enable_warnings(${target} -Wno-unused-result)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:${optimisation}>)
  target_link_libraries(${target} PRIVATE ndcuda_test_options ndcuda::xtensor)
endfunction()

function(ndcuda_add_test_executable target)
  add_executable(${target} ${ARGN})
  # Compiling most tests takes longer than running them.
  ndcuda_compile_as_test(${target} -O0)
  add_dependencies(ndcuda_test_binaries ${target})
endfunction()

set(programs "")
file(GLOB program_sources CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS program_sources)
  cmake_path(GET source STEM name)
  ndcuda_add_test_executable(ndcuda_program_${name} "${source}")
  # The generator expression keeps multi-configuration generators from adding a subfolder.
  set_target_properties(ndcuda_program_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "$<1:${programs_dir}>")
  list(APPEND programs ndcuda_program_${name})
endforeach()

target_compile_options(ndcuda_program_profiled PRIVATE -g1)

# The examples, which know nothing of NDCUDA_REQUIRE_GPU, fail with this fixture.
set(require_gpu "${CMAKE_COMMAND}" "-DONE_KERNEL=${programs_dir}/one_kernel"
  -P "${PROJECT_SOURCE_DIR}/cmake/testing/require_gpu.cmake")
add_test(NAME require_gpu COMMAND ${require_gpu})
set_tests_properties(require_gpu PROPERTIES
  LABELS example FIXTURES_SETUP required_gpu ENVIRONMENT "${ndcuda_test_environment}")
ndcuda_test_gpu_switch(programs example FAILS "gave" COMMAND ${require_gpu})

set(NDCUDA_TEST_SOURCES "" CACHE STRING "The names of the test sources to build; empty for all")
if(NDCUDA_TEST_SOURCES)
  list(TRANSFORM NDCUDA_TEST_SOURCES APPEND .cpp OUTPUT_VARIABLE sources)
else()
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
endif()
if(sources)
  # These spend their time in naive loops, which run ten times as fast when optimised.
  set(sweep_pattern "(^|/)(fold_families|kernel_families|sizes)\\.cpp$")
  set(sweeps ${sources})
  list(FILTER sweeps INCLUDE REGEX "${sweep_pattern}")
  list(FILTER sources EXCLUDE REGEX "${sweep_pattern}")

  ndcuda_add_test_executable(ndcuda_tests ${sources})
  target_link_libraries(ndcuda_tests PRIVATE GTest::gmock GTest::gtest_main)
  if(sources)
    ndcuda_batch_tests(ndcuda_tests)
  endif()
  set_source_files_properties(optimised_loops.cpp PROPERTIES
    COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
  if(sweeps)
    add_library(ndcuda_test_sweeps OBJECT ${sweeps})
    ndcuda_compile_as_test(ndcuda_test_sweeps -O1)
    target_link_libraries(ndcuda_test_sweeps PRIVATE GTest::gmock)
    target_link_libraries(ndcuda_tests PRIVATE ndcuda_test_sweeps)
  endif()
  # A few sources build faster without the programs, which only these run.
  if(programs AND sources MATCHES "kernel_cache|other_systems|process_exit|profile")
    add_dependencies(ndcuda_tests ${programs})
  endif()
  ndcuda_add_googletest_suites(ndcuda_tests)
  if(sources MATCHES "streams")
    ndcuda_test_gpu_switch(googletest unit FAILS " 1 FAILED TEST" OTHERWISE "SKIPPED . 1 test"
      COMMAND ndcuda_tests --gtest_color=no --gtest_filter=Streams.DevicesDescribeThemselves)
  endif()
endif()

add_custom_target(ndcuda_component_tests)
foreach(name IN LISTS ndcuda_components)
  if(NOT NDCUDA_TEST_SOURCES)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
    ndcuda_add_test_executable(ndcuda_${name}_tests ${sources})
    target_link_libraries(ndcuda_${name}_tests PRIVATE ndcuda::${name} GTest::gmock GTest::gtest_main)
    ndcuda_add_googletest_suites(ndcuda_${name}_tests)
    add_dependencies(ndcuda_component_tests ndcuda_${name}_tests)
  endif()
endforeach()

# These replace functions of CUDA and NVRTC, so they cannot share a program with other tests.
file(GLOB sources CONFIGURE_DEPENDS fake_gpu/*.cpp)
ndcuda_add_test_executable(ndcuda_fake_gpu_tests ${sources})
target_link_libraries(ndcuda_fake_gpu_tests PRIVATE GTest::gtest_main)
ndcuda_add_googletest_suites(ndcuda_fake_gpu_tests)

# Including port.hpp changes how the whole program prints, and treats named expressions.
file(GLOB sources CONFIGURE_DEPENDS port/*.cpp)
if(NOT TARGET ndcuda::sort)
  list(FILTER sources EXCLUDE REGEX "/sorting\\.cpp$")
endif()
ndcuda_add_test_executable(ndcuda_port_tests ${sources})
target_link_libraries(ndcuda_port_tests PRIVATE
  $<TARGET_NAME_IF_EXISTS:ndcuda::sort> GTest::gmock GTest::gtest_main)
ndcuda_add_googletest_suites(ndcuda_port_tests)

if(NDCUDA_BUILD_BENCHMARKS AND NOT NDCUDA_TEST_SOURCES)
  ndcuda_add_test_executable(ndcuda_layout_tools_tests bench/calibration.cpp bench/layout_tools.cpp)
  target_link_libraries(ndcuda_layout_tools_tests PRIVATE
    ndcuda_layout_tools GTest::gmock GTest::gtest_main)
  ndcuda_add_googletest_suites(ndcuda_layout_tools_tests)
endif()

ndcuda_precompile_for_misuse()
file(GLOB misuse_sources CONFIGURE_DEPENDS misuse/*.cpp)
foreach(source IN LISTS misuse_sources)
  ndcuda_add_misuse_tests("${source}")
endforeach()

# ./dev fuzz runs it. Compiling it here keeps it working, and lets clang-tidy see it.
add_library(ndcuda_fuzz_target OBJECT fuzz/npy_header.cpp)
ndcuda_enable_warnings(ndcuda_fuzz_target)
target_link_libraries(ndcuda_fuzz_target PRIVATE ndcuda_test_options)
add_dependencies(ndcuda_test_binaries ndcuda_fuzz_target)

add_subdirectory(docs)
add_subdirectory(xtensor_suite)
if(NDCUDA_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(NDCUDA_TEST_PACKAGING)
  add_subdirectory(packaging)
endif()
