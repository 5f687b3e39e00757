# --tune reaches each of the planner's numbers by name.
set(tuning_header "${PROJECT_SOURCE_DIR}/src/plan/tuning.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tuning_header}")
file(READ "${tuning_header}" tuning_text)
string(REGEX MATCHALL "\n  (int|bool|std::int64_t) [a-z0-9_]+ =" fields "${tuning_text}")
list(TRANSFORM fields REPLACE ".* ([a-z0-9_]+) =" "NDCUDA_TUNING_FIELD(\\1)")
list(JOIN fields "\n" fields)
file(CONFIGURE OUTPUT tuning_fields.inc CONTENT "${fields}\n")

# All but main, so that the tests can link it too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(ndcuda_layout_tools STATIC ${sources})
ndcuda_enable_warnings(ndcuda_layout_tools)
ndcuda_batch_by_folder(ndcuda_layout_tools)
# Only the checker's loop needs optimising, and -O1 compiles sooner.
target_compile_options(ndcuda_layout_tools PRIVATE -O1)
target_include_directories(ndcuda_layout_tools
  PUBLIC "${PROJECT_SOURCE_DIR}/bench" "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}"
  PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(ndcuda_layout_tools PUBLIC ndcuda::ndcuda ndcuda::cuda Threads::Threads)
if(OpenMP_CXX_FOUND)
  target_link_libraries(ndcuda_layout_tools PRIVATE OpenMP::OpenMP_CXX)
else()
  target_compile_options(ndcuda_layout_tools PRIVATE -Wno-unknown-pragmas)
endif()

add_executable(ndcuda_layouts main.cpp)
ndcuda_enable_warnings(ndcuda_layouts)
set_target_properties(ndcuda_layouts PROPERTIES UNITY_BUILD OFF)
target_link_libraries(ndcuda_layouts PRIVATE ndcuda_layout_tools)
