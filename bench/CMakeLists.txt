ndcuda_require_benchmark()
ndcuda_require_xtensor()
ndcuda_require_dlpack()

add_subdirectory(layouts)

# The layout suite and its clocks, which any program can link.
file(GLOB case_sources CONFIGURE_DEPENDS cases/*.cpp)
add_library(ndcuda_bench_cases OBJECT ${case_sources})
ndcuda_enable_warnings(ndcuda_bench_cases)
ndcuda_batch_by_folder(ndcuda_bench_cases)
# Nothing here is timed but the building of expressions, and -O2 compiles sooner.
target_compile_options(ndcuda_bench_cases PRIVATE -O2)
target_include_directories(ndcuda_bench_cases PUBLIC
  "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_link_libraries(ndcuda_bench_cases PUBLIC ndcuda::ndcuda ndcuda::cuda Threads::Threads)
if(OpenMP_CXX_FOUND)
  target_link_libraries(ndcuda_bench_cases PUBLIC OpenMP::OpenMP_CXX)
else()
  target_compile_options(ndcuda_bench_cases PUBLIC -Wno-unknown-pragmas)
endif()

if(linalg IN_LIST ndcuda_components)
  target_compile_definitions(ndcuda_bench_cases PRIVATE NDCUDA_BENCH_LINALG)
  target_link_libraries(ndcuda_bench_cases PUBLIC ndcuda::linalg)
endif()

# The compile-time benchmarks run the compiler on the files in compile_time/.
get_target_property(includes ndcuda::xtensor INTERFACE_INCLUDE_DIRECTORIES)
list(PREPEND includes "${PROJECT_SOURCE_DIR}/include")
list(TRANSFORM includes REPLACE "^(.* .*)$" "'\\1'")
list(TRANSFORM includes PREPEND -I)
list(JOIN includes " " include_flags)

file(GLOB sources CONFIGURE_DEPENDS *.cpp xtensor_cases/*.cpp)
add_executable(ndcuda_bench ${sources})
# g++ sees faults that cannot happen, in xtensor's argmax and flip and in joining strings.
ndcuda_enable_warnings(ndcuda_bench
  -Wno-array-bounds -Wno-restrict -Wno-stringop-overflow -Wno-maybe-uninitialized)
ndcuda_batch_by_folder(ndcuda_bench)
target_compile_options(ndcuda_bench PRIVATE -O3)
target_compile_definitions(ndcuda_bench PRIVATE
  "NDCUDA_BENCH_CXX=\"${CMAKE_CXX_COMPILER}\""
  "NDCUDA_BENCH_SOURCE_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\""
  "NDCUDA_BENCH_INCLUDE_FLAGS=\"${include_flags}\"")
target_link_libraries(ndcuda_bench PRIVATE
  ndcuda_bench_cases ndcuda_layout_tools ndcuda::xtensor ndcuda::dlpack benchmark::benchmark)

# The element loops again, without vectorisation.
add_library(ndcuda_bench_scalar_loops OBJECT element_loops.cpp)
ndcuda_enable_warnings(ndcuda_bench_scalar_loops)
target_compile_options(ndcuda_bench_scalar_loops PRIVATE -O2 -fno-tree-vectorize)
target_compile_definitions(ndcuda_bench_scalar_loops PRIVATE NDCUDA_BENCH_SCALAR)
target_link_libraries(ndcuda_bench_scalar_loops PRIVATE ndcuda::ndcuda ndcuda::xtensor)
target_link_libraries(ndcuda_bench PRIVATE ndcuda_bench_scalar_loops)

if(linalg IN_LIST ndcuda_components)
  # The tests link the programs too.
  file(GLOB program_sources CONFIGURE_DEPENDS npbench/*.cpp)
  list(FILTER program_sources EXCLUDE REGEX "/rows\\.cpp$")
  add_library(ndcuda_npbench STATIC ${program_sources})
  ndcuda_enable_warnings(ndcuda_npbench)
  ndcuda_batch_by_folder(ndcuda_npbench)
  target_compile_options(ndcuda_npbench PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  target_include_directories(ndcuda_npbench PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(ndcuda_npbench PUBLIC ndcuda::ndcuda ndcuda::linalg)
  target_sources(ndcuda_bench PRIVATE npbench/rows.cpp)
  target_link_libraries(ndcuda_bench PRIVATE ndcuda_npbench)
endif()

foreach(name IN LISTS ndcuda_components)
  string(TOUPPER ${name} upper_name)
  target_sources(ndcuda_bench PRIVATE components/${name}.cpp)
  target_compile_definitions(ndcuda_bench PRIVATE NDCUDA_BENCH_${upper_name})
  # The baselines call the component's CUDA libraries directly.
  get_target_property(libraries ndcuda_${name} NDCUDA_CUDA_LIBRARIES)
  list(TRANSFORM libraries PREPEND ndcuda::)
  target_link_libraries(ndcuda_bench PRIVATE ndcuda::${name} ${libraries})
endforeach()

# CUB's sorts take half a minute to compile for each GPU, so they get just one, and its PTX.
set(NDCUDA_BENCH_CUB_ARCHITECTURE 90 CACHE STRING "The oldest GPU on which sorting is benchmarked")
if(sort IN_LIST ndcuda_components)
  get_target_property(definitions ndcuda_sort COMPILE_DEFINITIONS)
  if(NDCUDA_SORT_HAS_KERNELS IN_LIST definitions)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/cub_row_sorts.o")
    set(source "${CMAKE_CURRENT_SOURCE_DIR}/components/cub_row_sorts.cu")
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" components/cub_row_sorts.hpp
      COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++20 -O2 -arch=sm_${NDCUDA_BENCH_CUB_ARCHITECTURE}
              -ccbin "${CMAKE_CXX_COMPILER}" -Xcompiler=-fPIC -c "${source}" -o "${object}"
      COMMENT "Building CUDA object bench/cub_row_sorts.o" VERBATIM)
    target_sources(ndcuda_bench PRIVATE "${object}")
    set_source_files_properties(components/sort.cpp PROPERTIES COMPILE_DEFINITIONS
      NDCUDA_BENCH_CUB_ARCHITECTURE=${NDCUDA_BENCH_CUB_ARCHITECTURE})
  endif()
endif()
