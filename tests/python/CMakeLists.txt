include("${PROJECT_SOURCE_DIR}/cmake/testing/environment.cmake")

ndcuda_add_python_module(ndcuda_python_probe ndcuda_probe probe.cpp)
target_link_libraries(ndcuda_python_probe PRIVATE ndcuda::cuda)

set(pytest "${Python_EXECUTABLE}" -B -m pytest -q -rs -p no:cacheprovider)
set(environment ${ndcuda_test_environment}
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/bench:${PROJECT_SOURCE_DIR}/tests")

# One process for each file. A file whose library or GPU is missing collects nothing, for which
# pytest's status is 5.
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
if(NOT NDCUDA_BUILD_EXAMPLES)
  list(FILTER scripts EXCLUDE REGEX "test_example\\.py$")
endif()
if(NDCUDA_BUILD_BENCHMARKS AND linalg IN_LIST ndcuda_components)
  ndcuda_add_test_executable(ndcuda_npbench_samples npbench_samples.cpp)
  target_link_libraries(ndcuda_npbench_samples PRIVATE ndcuda_npbench)
  list(APPEND environment "NPBENCH_SAMPLES=$<TARGET_FILE:ndcuda_npbench_samples>")
else()
  list(FILTER scripts EXCLUDE REGEX "test_programs\\.py$")
endif()
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  string(REPLACE test_ python. name ${name})
  add_test(NAME ${name} COMMAND ${pytest} "${script}")
  set_tests_properties(${name} PROPERTIES LABELS python TIMEOUT 900 SKIP_RETURN_CODE 5
    ENVIRONMENT "${environment}")
endforeach()

ndcuda_test_gpu_switch(pytest python FAILS "1 error" OTHERWISE "1 skipped"
  ENVIRONMENT ${environment} COMMAND ${pytest} "${CMAKE_CURRENT_SOURCE_DIR}/test_torch.py")
