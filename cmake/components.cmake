# The libraries beside the core. Each lives in src/<name>, and needs something that the core does not.

set(NDCUDA_COMPONENTS sort linalg fft CACHE STRING "Which of sort, linalg and fft to build")

# Defines ndcuda::<name> from the .cpp files of the calling folder. The arguments are linked privately.
function(ndcuda_add_component name)
  set(target ndcuda_${name})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} ${sources})
  add_library(ndcuda::${name} ALIAS ${target})
  ndcuda_batch_by_folder(${target})
  ndcuda_enable_warnings(${target} -Wpedantic -Wshadow -Wconversion)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PUBLIC ndcuda::ndcuda PRIVATE ndcuda::cuda ${ARGN})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    OUTPUT_NAME ndcuda-${name}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

foreach(name IN LISTS NDCUDA_COMPONENTS)
  if(EXISTS "${PROJECT_SOURCE_DIR}/src/${name}/CMakeLists.txt")
    add_subdirectory("${PROJECT_SOURCE_DIR}/src/${name}")
  endif()
endforeach()
