# The libraries beside the core. Each lives in src/<name>, and needs something that the core does not.

set(NDCUDA_COMPONENTS auto CACHE STRING
    "A list of sort, linalg and fft to build, or auto for those that the CUDA Toolkit allows")

# Reports that a component cannot be built. That is an error only if it was asked for by name.
function(ndcuda_skip_component name needed)
  if(NOT NDCUDA_COMPONENTS STREQUAL "auto")
    message(FATAL_ERROR "ndcuda::${name} needs ${needed}, which could not be had. Name a full CUDA "
      "Toolkit with -DCUDAToolkit_ROOT, or take ${name} out of NDCUDA_COMPONENTS.")
  endif()
  message(STATUS "Leaving out ndcuda::${name}, which needs ${needed}")
endfunction()

# Defines ndcuda::<name> from the .cpp files of the calling folder. Further arguments are the ones
# that it needs of CUDA::cublas, CUDA::cufft and CUDA::cusolver. If one is missing, there is no target.
function(ndcuda_add_component name)
  list(TRANSFORM ARGN REPLACE "^CUDA::" "" OUTPUT_VARIABLE libraries)
  string(COMPARE NOTEQUAL "${NDCUDA_COMPONENTS}" auto may_fetch)
  ndcuda_provide_cuda_libraries(missing ${name} ${may_fetch} ${libraries})
  if(missing)
    ndcuda_skip_component(${name} "${missing}")
    return()
  endif()

  set(target ndcuda_${name})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} ${sources})
  add_library(ndcuda::${name} ALIAS ${target})
  ndcuda_batch_by_folder(${target})
  ndcuda_enable_warnings(${target} -Wpedantic -Wshadow -Wconversion)
  target_compile_options(${target} PRIVATE ${ndcuda_exact_math})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
  list(TRANSFORM libraries PREPEND ndcuda:: OUTPUT_VARIABLE imported)
  target_link_libraries(${target} PUBLIC ndcuda::ndcuda PRIVATE ${imported} ndcuda::cuda)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    OUTPUT_NAME ndcuda-${name}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    NDCUDA_CUDA_LIBRARIES "${libraries}")
  # A project that includes this one builds only what it links, or installs.
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT NDCUDA_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# Sets `out` to the names of the components that are built.
function(ndcuda_add_components out)
  file(GLOB known CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/src"
       "${PROJECT_SOURCE_DIR}/src/*/CMakeLists.txt")
  list(TRANSFORM known REPLACE "/.*" "")
  set(wanted ${NDCUDA_COMPONENTS})
  if(wanted STREQUAL "auto")
    set(wanted ${known})
  endif()
  list(REMOVE_DUPLICATES wanted)
  set(built "")
  foreach(name IN LISTS wanted)
    if(NOT name IN_LIST known)
      message(FATAL_ERROR "NDCUDA_COMPONENTS holds \"${name}\". Set it to auto, or to some of: ${known}")
    endif()
    add_subdirectory("${PROJECT_SOURCE_DIR}/src/${name}")
    if(TARGET ndcuda_${name})
      list(APPEND built ${name})
    endif()
  endforeach()
  set(${out} "${built}" PARENT_SCOPE)
endfunction()
