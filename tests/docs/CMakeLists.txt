# The manual's snippets compile, and its links resolve. docs/architecture.md has the conventions.
file(GLOB pages CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/CHANGELOG.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
string(JOIN "$<SEMICOLON>" page_list ${pages})

add_test(NAME docs.links COMMAND "${CMAKE_COMMAND}" "-DPAGES=${page_list}"
                                 -P "${CMAKE_CURRENT_SOURCE_DIR}/check_links.cmake")
set_tests_properties(docs.links PROPERTIES LABELS docs)

set(folders "")
foreach(dependency IN ITEMS dlpack xtensor cuda)
  get_target_property(more ndcuda::${dependency} INTERFACE_INCLUDE_DIRECTORIES)
  list(APPEND folders ${more})
endforeach()

# Snippets that include one of these are left out.
set(missing_headers "")
if(NDCUDA_BUILD_PYTHON)
  list(APPEND folders ${Python_INCLUDE_DIRS} "${nanobind_DIR}/../include")
else()
  list(APPEND missing_headers ndcuda/nanobind.hpp)
endif()
find_package(benchmark CONFIG QUIET)
if(benchmark_FOUND)
  get_target_property(more benchmark::benchmark INTERFACE_INCLUDE_DIRECTORIES)
  list(APPEND folders ${more})
else()
  list(APPEND missing_headers benchmark/benchmark.h)
endif()
string(JOIN "$<SEMICOLON>" missing_headers ${missing_headers})

# Naming one of the compiler's own folders again would break its #include_next.
list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM folders PREPEND -I)

# Puts the blocks of one language into one file, which the further arguments compile.
function(ndcuda_add_snippet_test language extension)
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/extract_snippets.cmake")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/snippets.${extension}")
  add_custom_command(OUTPUT "${source}" DEPENDS ${pages} "${script}"
    COMMAND "${CMAKE_COMMAND}" "-DPAGES=${page_list}" -DLANGUAGE=${language}
            "-DMISSING_HEADERS=${missing_headers}" "-DOUTPUT=${source}" -P "${script}"
    COMMENT "Extracting the manual's ${language} snippets" VERBATIM)
  add_custom_target(ndcuda_${language}_snippets DEPENDS "${source}")
  add_dependencies(ndcuda_test_binaries ndcuda_${language}_snippets)
  # Snippets leave variables unused, so warnings are off.
  add_test(NAME docs.${language}_snippets COMMAND ${ARGN} -std=c++20 -w
    "-I${PROJECT_SOURCE_DIR}/include" ${folders} "${source}")
  set_tests_properties(docs.${language}_snippets PROPERTIES LABELS docs)
endfunction()

ndcuda_add_snippet_test(cpp cpp "${CMAKE_CXX_COMPILER}" -fsyntax-only)
if(CUDAToolkit_NVCC_EXECUTABLE AND NOT NDCUDA_CUDA_FETCHED)
  ndcuda_add_snippet_test(cuda cu "${CUDAToolkit_NVCC_EXECUTABLE}" -ccbin "${CMAKE_CXX_COMPILER}"
                          -arch=sm_75 -ptx -o snippets.ptx)
else()
  message(STATUS "Leaving out the test docs.cuda_snippets, which needs nvcc")
endif()
