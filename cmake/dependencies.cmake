# Each ndcuda_require_<name>() tries an installed copy, then conda-forge, then an upstream release.

if(PROJECT_IS_TOP_LEVEL)
  set(default_deps_dir "${PROJECT_SOURCE_DIR}/.deps")
else()
  set(default_deps_dir "${PROJECT_BINARY_DIR}/deps")
endif()
set(NDCUDA_DEPS_DIR "${default_deps_dir}" CACHE PATH "Where missing dependencies are put")
option(NDCUDA_USE_CONDA "Get missing dependencies from conda-forge" ON)
option(NDCUDA_USE_UPSTREAM "Download the upstream releases of missing dependencies" ON)

include("${CMAKE_CURRENT_LIST_DIR}/deps/conda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/deps/cuda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/deps/cuda_libraries.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/deps/google.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/deps/header_only.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/deps/python.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/deps/tools.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/deps/upstream.cmake")

# Stops with the one message for a dependency that could not be had.
function(ndcuda_missing what)
  string(CONCAT remedy ${ARGN})
  message(FATAL_ERROR "ndcuda needs ${what}, which is not installed and could not be fetched. "
                      "${remedy}")
endfunction()
