# Install rules. Every path inside the prefix is relative, so an install can be moved.
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/ndcuda")
set(staging "${PROJECT_BINARY_DIR}/package")
get_target_property(library_type ndcuda TYPE)
string(COMPARE EQUAL "${library_type}" STATIC_LIBRARY is_static)

# Lets the installed `target` find the CUDA libraries in `folder`, and sets cuda_dir_for_cmake and
# cuda_dir_for_pkg_config. Further arguments are patterns for the files that it loads.
function(ndcuda_install_cuda_of target folder)
  if(NDCUDA_CUDA_FETCHED)
    # A fetched CUDA lies in the checkout or the build folder, and the install must outlive both.
    list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE patterns)
    file(GLOB libraries ${patterns})
    list(FILTER libraries EXCLUDE REGEX "\\.alt\\.so[^/]*$") # a second NVRTC, never loaded
    install(FILES ${libraries} DESTINATION "${CMAKE_INSTALL_LIBDIR}/ndcuda")
    set(cuda_dir_for_cmake "\${CMAKE_CURRENT_LIST_DIR}/../../ndcuda" PARENT_SCOPE)
    set(cuda_dir_for_pkg_config "\${libdir}/ndcuda" PARENT_SCOPE)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/ndcuda")
  else()
    set(cuda_dir_for_cmake "${folder}" PARENT_SCOPE)
    set(cuda_dir_for_pkg_config "${folder}" PARENT_SCOPE)
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endfunction()

ndcuda_install_cuda_of(ndcuda "${NDCUDA_CUDA_LIBRARY_DIR}" libcudart.so.* libnvrtc*.so.*)
install(TARGETS ndcuda EXPORT ndcuda_targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" TYPE INCLUDE PATTERN ".*" EXCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" "${PROJECT_SOURCE_DIR}/NOTICE"
              "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/CHANGELOG.md"
        DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/ndcuda")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_SOURCE_DIR}/examples"
        DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/ndcuda" PATTERN CMakeLists.txt EXCLUDE)

# find_package(ndcuda)
configure_file("${CMAKE_CURRENT_LIST_DIR}/package/ndcuda-config.cmake.in"
               "${staging}/ndcuda-config.cmake" @ONLY)
write_basic_package_version_file("${staging}/ndcuda-config-version.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(EXPORT ndcuda_targets NAMESPACE ndcuda:: FILE ndcuda-targets.cmake
        DESTINATION "${package_dir}")
install(FILES "${staging}/ndcuda-config.cmake" "${staging}/ndcuda-config-version.cmake"
        DESTINATION "${package_dir}")

# pkg-config
file(RELATIVE_PATH include_dir_from_libdir
     "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(link_flags "")
if(is_static)
  # Not in Libs.private: with only an archive installed, --libs must work without --static.
  set(link_flags "-L\${cudalibdir}" "-Wl,-rpath,\${cudalibdir}"
    -l:libcudart.so.${NDCUDA_CUDA_MAJOR} -l:libnvrtc.so.${NDCUDA_CUDA_MAJOR} -pthread -ldl)
  if("gomp" IN_LIST OpenMP_CXX_LIB_NAMES)
    # Given to clang, -fopenmp would ask for another runtime, which may not be installed.
    list(APPEND link_flags -lgomp)
  elseif(OpenMP_CXX_FOUND)
    list(APPEND link_flags ${OpenMP_CXX_FLAGS})
  endif()
  list(JOIN link_flags " " link_flags)
endif()
configure_file("${CMAKE_CURRENT_LIST_DIR}/package/ndcuda.pc.in" "${staging}/ndcuda.pc" @ONLY)
install(FILES "${staging}/ndcuda.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# A component has package files of its own, so that users of the core never look for what it needs.
function(ndcuda_install_component name)
  set(target ndcuda_${name})
  get_target_property(libraries ${target} NDCUDA_CUDA_LIBRARIES)
  set(folder "${NDCUDA_CUDA_LIBRARY_DIR}")
  set(cuda_files "")
  foreach(library IN LISTS libraries)
    ndcuda_locate_cuda_library(folder file ${library})
    list(APPEND cuda_files ${file})
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  ndcuda_install_cuda_of(${target} "${folder}"
    libcublas*.so.* libcufft.so.* libcusolver.so.* libcusparse.so.* libnvJitLink.so.*)

  install(TARGETS ${target} EXPORT ${target}_targets)
  install(EXPORT ${target}_targets NAMESPACE ndcuda:: FILE ndcuda-${name}-targets.cmake
          DESTINATION "${package_dir}")

  set(link_flags "")
  if(is_static AND cuda_files)
    list(JOIN cuda_files " -l:" link_flags)
    set(link_flags "-L\${cudalibdir} -Wl,-rpath,\${cudalibdir} -l:${link_flags}")
  endif()
  set(templates "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/package")
  configure_file("${templates}/component.cmake.in" "${staging}/ndcuda-${name}.cmake" @ONLY)
  configure_file("${templates}/component.pc.in" "${staging}/ndcuda-${name}.pc" @ONLY)
  install(FILES "${staging}/ndcuda-${name}.cmake" DESTINATION "${package_dir}")
  install(FILES "${staging}/ndcuda-${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

foreach(name IN LISTS ndcuda_components)
  ndcuda_install_component(${name})
endforeach()
