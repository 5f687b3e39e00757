ndcuda_require_xtensor()
ndcuda_require_dlpack()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT TARGET ndcuda::fft)
  list(FILTER sources EXCLUDE REGEX "/radar\\.cpp$")
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(ndcuda_example_${name} "${source}")
  set_target_properties(ndcuda_example_${name} PROPERTIES OUTPUT_NAME ${name})
  ndcuda_enable_warnings(ndcuda_example_${name})
  target_link_libraries(ndcuda_example_${name} PRIVATE ndcuda::ndcuda ndcuda::xtensor ndcuda::dlpack)
endforeach()
if(TARGET ndcuda::fft)
  target_link_libraries(ndcuda_example_radar PRIVATE ndcuda::fft)
endif()

# One source, built against each library.
foreach(library IN ITEMS xtensor ndcuda)
  add_library(ndcuda_example_ported_${library} OBJECT ported/plate.cpp)
  ndcuda_enable_warnings(ndcuda_example_ported_${library})
  target_link_libraries(ndcuda_example_ported_${library} PRIVATE ndcuda::${library})
endforeach()
target_compile_definitions(ndcuda_example_ported_ndcuda PRIVATE WITH_NDCUDA)
add_executable(ndcuda_example_ported ported/main.cpp)
set_target_properties(ndcuda_example_ported PROPERTIES OUTPUT_NAME ported_plate)
ndcuda_enable_warnings(ndcuda_example_ported)
target_link_libraries(ndcuda_example_ported PRIVATE
  ndcuda::ndcuda ndcuda_example_ported_xtensor ndcuda_example_ported_ndcuda)

if(NDCUDA_BUILD_PYTHON)
  ndcuda_add_python_module(ndcuda_example_python image_ops python/image_ops.cpp)
endif()

# Only these files need nvcc, so the project does not enable the CUDA language for them.
if(CUDAToolkit_NVCC_EXECUTABLE AND NOT NDCUDA_CUDA_FETCHED)
  foreach(name IN ITEMS with_cub with_nvcc)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
    add_custom_command(OUTPUT "${object}" DEPENDS ${name}.cu DEPFILE "${object}.d"
      COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++20 -arch=sm_75 -ccbin "${CMAKE_CXX_COMPILER}"
              "-I${PROJECT_SOURCE_DIR}/include" -MD -MF "${object}.d"
              -c "${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu" -o "${object}" VERBATIM)
    add_executable(ndcuda_example_${name} "${object}")
    set_target_properties(ndcuda_example_${name} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE CXX)
    target_link_libraries(ndcuda_example_${name} PRIVATE ndcuda::ndcuda ndcuda::cuda)
  endforeach()
endif()

include("${PROJECT_SOURCE_DIR}/cmake/testing/environment.cmake")
foreach(name IN ITEMS demo any_tensor own_functions pipeline warp with_cub with_nvcc tune_transpose
                       wave black_scholes kmeans image_prep conjugate_gradient radar ported)
  if(TARGET ndcuda_test_binaries AND TARGET ndcuda_example_${name})
    add_dependencies(ndcuda_test_binaries ndcuda_example_${name})
    add_test(NAME example.${name} COMMAND ndcuda_example_${name})
    set_tests_properties(example.${name} PROPERTIES LABELS example FIXTURES_REQUIRED required_gpu
      ENVIRONMENT "${ndcuda_test_environment}" SKIP_RETURN_CODE 77)
  endif()
endforeach()
