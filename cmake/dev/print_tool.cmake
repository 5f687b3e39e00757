# For ./dev: prints the path of TOOL, after fetching it into NDCUDA_DEPS_DIR if need be.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../deps/conda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/../deps/tools.cmake")

ndcuda_provide_tool(program ${TOOL})
if(NOT program)
  message(FATAL_ERROR "No recent enough ${TOOL} is installed, and none could be fetched. Install "
    "the version in docs/building.md, or install micromamba so that it can come from conda-forge.")
endif()
execute_process(COMMAND "${CMAKE_COMMAND}" -E echo "${program}")
