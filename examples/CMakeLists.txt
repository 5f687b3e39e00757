ndcuda_require_xtensor()
ndcuda_require_dlpack()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(ndcuda_example_${name} "${source}")
  set_target_properties(ndcuda_example_${name} PROPERTIES OUTPUT_NAME ${name})
  ndcuda_enable_warnings(ndcuda_example_${name})
  target_link_libraries(ndcuda_example_${name} PRIVATE ndcuda::ndcuda ndcuda::xtensor ndcuda::dlpack)
endforeach()

if(TARGET ndcuda_test_binaries AND TARGET ndcuda_example_demo)
  include("${PROJECT_SOURCE_DIR}/cmake/testing/environment.cmake")
  add_dependencies(ndcuda_test_binaries ndcuda_example_demo)
  add_test(NAME example.demo COMMAND ndcuda_example_demo)
  set_tests_properties(example.demo PROPERTIES
    LABELS example ENVIRONMENT "${ndcuda_test_environment}")
endif()
