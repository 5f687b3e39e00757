# Install rules. Every path inside the prefix is relative, so an install can be moved.
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/ndcuda")
set(staging "${PROJECT_BINARY_DIR}/package")
get_target_property(library_type ndcuda TYPE)
string(COMPARE EQUAL "${library_type}" STATIC_LIBRARY is_static)

if(NDCUDA_CUDA_FETCHED)
  # A fetched CUDA lies in the checkout or the build folder, and the install must outlive both.
  file(GLOB cuda_libraries
    "${NDCUDA_CUDA_LIBRARY_DIR}/libcudart.so.*" "${NDCUDA_CUDA_LIBRARY_DIR}/libnvrtc*.so.*")
  list(FILTER cuda_libraries EXCLUDE REGEX "\\.alt\\.so[^/]*$") # a second NVRTC, never loaded
  install(FILES ${cuda_libraries} DESTINATION "${CMAKE_INSTALL_LIBDIR}/ndcuda")
  set(cuda_dir_for_cmake "\${CMAKE_CURRENT_LIST_DIR}/../../ndcuda")
  set(cuda_dir_for_pkg_config "\${libdir}/ndcuda")
  set_property(TARGET ndcuda APPEND PROPERTY INSTALL_RPATH "$ORIGIN/ndcuda")
else()
  set(cuda_dir_for_cmake "${NDCUDA_CUDA_LIBRARY_DIR}")
  set(cuda_dir_for_pkg_config "${NDCUDA_CUDA_LIBRARY_DIR}")
  set_property(TARGET ndcuda PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
endif()

install(TARGETS ndcuda EXPORT ndcuda_targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" TYPE INCLUDE PATTERN ".*" EXCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" "${PROJECT_SOURCE_DIR}/NOTICE"
        DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/ndcuda")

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
  if(OpenMP_CXX_FOUND)
    list(APPEND link_flags ${OpenMP_CXX_FLAGS})
  endif()
  list(JOIN link_flags " " link_flags)
endif()
configure_file("${CMAKE_CURRENT_LIST_DIR}/package/ndcuda.pc.in" "${staging}/ndcuda.pc" @ONLY)
install(FILES "${staging}/ndcuda.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
