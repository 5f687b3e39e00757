include("${CMAKE_CURRENT_LIST_DIR}/environment.cmake")

# Registers the suites of the GoogleTest executable `target` with ctest. One process runs many
# cases, because starting CUDA takes about a second.
function(ndcuda_add_googletest_suites target)
  set(scripts "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  set(results "${CMAKE_CURRENT_BINARY_DIR}/results")
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}_suites")

  file(GENERATE OUTPUT "${stem}-$<CONFIG>.cmake" CONTENT "
include([==[${scripts}/discover_suites.cmake]==])
ndcuda_discover_suites([==[$<TARGET_FILE:${target}>]==] [==[${results}]==]
                       [==[${ndcuda_test_environment}]==])
")
  set(config "${CMAKE_BUILD_TYPE}")
  if(CMAKE_CONFIGURATION_TYPES)
    set(config "\${CTEST_CONFIGURATION_TYPE}")
  endif()
  file(WRITE "${stem}.cmake" "include(\"${stem}-${config}.cmake\")\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.cmake")

  # ctest counts processes, so a summary after it counts the cases, skipped ones included.
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/CTestCustom.cmake" @ONLY CONTENT [=[
set(CTEST_CUSTOM_PRE_TEST [["@CMAKE_COMMAND@" -E rm -rf "@results@"]])
set(CTEST_CUSTOM_POST_TEST [["@CMAKE_COMMAND@" "-DRESULTS=@results@" -P "@scripts@/summarise_cases.cmake"]])
]=])
endfunction()
