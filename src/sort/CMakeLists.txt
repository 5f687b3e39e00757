# Machine code serves the later GPUs of its own major version. PTX is for those yet to come.
set(architectures 75-real 80-real 90-real 100-real 120)
if(NDCUDA_CUDA_MAJOR GREATER_EQUAL 13)
  list(INSERT architectures -1 110-real)
endif()
set(NDCUDA_SORT_ARCHITECTURES "${architectures}" CACHE STRING
  "GPUs that ndcuda::sort is compiled for, as in CMAKE_CUDA_ARCHITECTURES; empty for host arrays only")

ndcuda_add_component(sort)

# An nvcc beside a fetched runtime would be of another release.
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NDCUDA_CUDA_FETCHED OR NOT NDCUDA_SORT_ARCHITECTURES)
  message(STATUS "ndcuda::sort is built without nvcc, so it will sort host arrays only")
  return()
endif()

set(flags -std=c++20 -O2 --threads=0 -ccbin "${CMAKE_CXX_COMPILER}" -Xcompiler=-fPIC -Xfatbin=-compress-all
  "-I${PROJECT_SOURCE_DIR}/include" "-I${PROJECT_SOURCE_DIR}/src")
if(NDCUDA_WERROR)
  list(APPEND flags -Werror=all-warnings)
endif()
foreach(entry IN LISTS NDCUDA_SORT_ARCHITECTURES)
  if(NOT entry MATCHES "^([0-9]+[af]?)(-real|-virtual)?$")
    message(FATAL_ERROR
      "NDCUDA_SORT_ARCHITECTURES has '${entry}', but takes entries such as 90, 86-real or 75-virtual.")
  endif()
  if(NOT CMAKE_MATCH_2 STREQUAL "-virtual")
    list(APPEND flags -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
  endif()
  if(NOT CMAKE_MATCH_2 STREQUAL "-real")
    list(APPEND flags -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
  endif()
endforeach()

# Not every launcher of C++ compilers understands nvcc.
set(launcher ${CMAKE_CUDA_COMPILER_LAUNCHER})
if(NOT launcher AND CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")
  set(launcher ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# Only these files need nvcc, so the project does not enable the CUDA language for them.
file(GLOB kernel_sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS kernel_sources)
  cmake_path(GET source STEM name)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d"
    COMMAND ${launcher} "${CUDAToolkit_NVCC_EXECUTABLE}" ${flags}
            -MD -MF "${object}.d" -c "${source}" -o "${object}"
    COMMENT "Building CUDA object src/sort/${name}.o" VERBATIM)
  target_sources(ndcuda_sort PRIVATE "${object}")
endforeach()
target_compile_definitions(ndcuda_sort PRIVATE NDCUDA_SORT_HAS_KERNELS)
