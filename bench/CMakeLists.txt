ndcuda_require_benchmark()
ndcuda_require_xtensor()
ndcuda_require_dlpack()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT sources)
  return()
endif()

# The compile-time benchmarks run the compiler on the files in compile_time/.
get_target_property(includes ndcuda::xtensor INTERFACE_INCLUDE_DIRECTORIES)
list(PREPEND includes "${PROJECT_SOURCE_DIR}/include")
list(TRANSFORM includes REPLACE "^(.* .*)$" "'\\1'")
list(TRANSFORM includes PREPEND -I)
list(JOIN includes " " include_flags)

add_executable(ndcuda_bench ${sources})
ndcuda_enable_warnings(ndcuda_bench)
target_compile_options(ndcuda_bench PRIVATE -O3)
target_compile_definitions(ndcuda_bench PRIVATE
  "NDCUDA_BENCH_CXX=\"${CMAKE_CXX_COMPILER}\""
  "NDCUDA_BENCH_SOURCE_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\""
  "NDCUDA_BENCH_INCLUDE_FLAGS=\"${include_flags}\"")
target_include_directories(ndcuda_bench PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_link_libraries(ndcuda_bench PRIVATE
  ndcuda::ndcuda ndcuda::cuda ndcuda::xtensor ndcuda::dlpack benchmark::benchmark Threads::Threads)
if(OpenMP_CXX_FOUND)
  target_link_libraries(ndcuda_bench PRIVATE OpenMP::OpenMP_CXX)
endif()
