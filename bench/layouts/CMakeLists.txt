# The names of the cost model's demands head the columns that ./dev fit writes.
set(cost_header "${PROJECT_SOURCE_DIR}/src/plan/cost.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${cost_header}")
file(READ "${cost_header}" cost_text)
string(REGEX MATCH "namespace work_kind {[^}]*" kinds "${cost_text}")
string(REGEX MATCHALL "\n  [a-z0-9_]+," kinds "${kinds}")
list(TRANSFORM kinds STRIP)
list(JOIN kinds "" kinds)

# All but main, so that the tests can link it too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(ndcuda_layout_tools STATIC ${sources})
ndcuda_enable_warnings(ndcuda_layout_tools)
ndcuda_batch_by_folder(ndcuda_layout_tools)
# Only the checker's and the fit's loops need optimising, and -O1 compiles sooner.
target_compile_options(ndcuda_layout_tools PRIVATE -O1)
target_include_directories(ndcuda_layout_tools
  PUBLIC "${PROJECT_SOURCE_DIR}/bench" "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_compile_definitions(ndcuda_layout_tools PRIVATE
  "NDCUDA_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"" "NDCUDA_DEMAND_NAMES=\"${kinds}\"")
target_link_libraries(ndcuda_layout_tools PUBLIC ndcuda::ndcuda ndcuda::cuda Threads::Threads)

add_executable(ndcuda_layouts main.cpp)
ndcuda_enable_warnings(ndcuda_layouts)
set_target_properties(ndcuda_layouts PROPERTIES UNITY_BUILD OFF)
target_link_libraries(ndcuda_layouts PRIVATE ndcuda_layout_tools)
