# ndcuda as its users meet it: installed, fetched, and with their compilers and their xtensor.
include("${PROJECT_SOURCE_DIR}/cmake/testing/environment.cmake")

function(ndcuda_add_packaging_test name)
  add_test(NAME packaging.${name} ${ARGN})
  set_tests_properties(packaging.${name} PROPERTIES
    LABELS packaging TIMEOUT 900 ENVIRONMENT "${ndcuda_test_environment}")
endfunction()

# Slow, and mostly covered by the other tests.
function(ndcuda_mark_exhaustive)
  list(TRANSFORM ARGN PREPEND packaging.)
  foreach(test IN LISTS ARGN)
    if(TEST ${test})
      set_property(TEST ${test} APPEND PROPERTY LABELS exhaustive)
    endif()
  endforeach()
endfunction()

function(ndcuda_leave_out name needed)
  message(STATUS "Leaving out the test packaging.${name}, which needs ${needed}")
endfunction()

# Consumers

find_program(NDCUDA_GIT git)
find_program(NDCUDA_PKG_CONFIG NAMES pkg-config pkgconf)
mark_as_advanced(NDCUDA_GIT NDCUDA_PKG_CONFIG)
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)

function(ndcuda_add_consumer_test kind)
  string(JOIN "$<SEMICOLON>" components ${ndcuda_components})
  ndcuda_add_packaging_test(${kind} COMMAND "${CMAKE_COMMAND}" -DKIND=${kind} ${ARGN}
    "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DBINARY_DIR=${PROJECT_BINARY_DIR}"
    "-DDEPS_DIR=${NDCUDA_DEPS_DIR}" "-DCONFIG=$<CONFIG>" "-DLIBDIR=${CMAKE_INSTALL_LIBDIR}"
    "-DCXX=${CMAKE_CXX_COMPILER}" "-DCXX_FLAGS=${CMAKE_CXX_FLAGS}" -DJOBS=${cores}
    "-DCOMPONENTS=${components}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake")
endfunction()

# An absolute folder would escape the test's prefix and install into the system.
if(NOT NDCUDA_INSTALL OR IS_ABSOLUTE "${CMAKE_INSTALL_LIBDIR}"
   OR IS_ABSOLUTE "${CMAKE_INSTALL_INCLUDEDIR}" OR IS_ABSOLUTE "${CMAKE_INSTALL_DATAROOTDIR}")
  ndcuda_leave_out(find_package "NDCUDA_INSTALL and relative install folders")
  ndcuda_leave_out(pkg_config "NDCUDA_INSTALL and relative install folders")
else()
  if(NDCUDA_CUDA_FETCHED)
    ndcuda_add_consumer_test(find_package)
  else()
    ndcuda_add_consumer_test(find_package "-DNVCC=${CUDAToolkit_NVCC_EXECUTABLE}")
  endif()
  if(NDCUDA_PKG_CONFIG)
    ndcuda_add_consumer_test(pkg_config "-DPKG_CONFIG=${NDCUDA_PKG_CONFIG}")
  else()
    ndcuda_leave_out(pkg_config pkg-config)
  endif()
endif()

if(NDCUDA_GIT)
  get_filename_component(cuda_root "${CUDAToolkit_BIN_DIR}" DIRECTORY)
  ndcuda_add_consumer_test(fetch_content "-DGIT=${NDCUDA_GIT}" "-DCUDA_ROOT=${cuda_root}")
  set_tests_properties(packaging.fetch_content PROPERTIES PROCESSORS ${cores})
else()
  ndcuda_leave_out(fetch_content git)
endif()

# Other compilers

function(ndcuda_add_headers_test name each_alone)
  get_target_property(xtensor ndcuda::xtensor INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(dlpack ndcuda::dlpack INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(cccl ndcuda::cccl INTERFACE_INCLUDE_DIRECTORIES)
  set(folders ${xtensor} ${dlpack} ${cccl})
  if(NDCUDA_BUILD_PYTHON)
    list(APPEND folders ${Python_INCLUDE_DIRS} "${nanobind_DIR}/../include")
  endif()
  # Naming one of the compiler's own folders again would break its #include_next.
  list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  string(JOIN "$<SEMICOLON>" dependencies ${folders})
  string(JOIN "$<SEMICOLON>" command ${ARGN})
  ndcuda_add_packaging_test(headers.${name} COMMAND "${CMAKE_COMMAND}"
    "-DCOMPILE=${command}" -DEACH_ALONE=${each_alone} "-DINCLUDE_DIR=${PROJECT_SOURCE_DIR}/include"
    -DHAS_NANOBIND=${NDCUDA_BUILD_PYTHON}
    "-DDEPENDENCIES=${dependencies}" "-DSOURCE=${CMAKE_CURRENT_BINARY_DIR}/headers_${name}.cpp"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/compile_headers.cmake")
endfunction()

ndcuda_provide_tool(clang clang++)
if(clang)
  set(check_with_clang "${clang}" -std=c++20 -fsyntax-only -Wall -Wextra -Werror)
  ndcuda_add_headers_test(clang OFF ${check_with_clang})
  ndcuda_add_headers_test(each_alone ON ${check_with_clang})
  ndcuda_mark_exhaustive(headers.each_alone)
else()
  ndcuda_leave_out(headers.clang "clang 19 or later")
endif()

if(CUDAToolkit_NVCC_EXECUTABLE AND NOT NDCUDA_CUDA_FETCHED)
  ndcuda_add_headers_test(nvcc OFF "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++20 -x cu -arch=sm_75
    -Werror all-warnings -c -o "${CMAKE_CURRENT_BINARY_DIR}/headers_nvcc.o")
else()
  ndcuda_leave_out(headers.nvcc nvcc)
endif()

# Older xtensor releases

file(GLOB xtensor_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/xtensor*.cpp")

function(ndcuda_add_xtensor_test version xtl_version)
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" series ${version})
  set(name xtensor_${series})
  ndcuda_conda_install(prefix xtensor-${series} HEADERS_ONLY
                       PACKAGES xtensor=${version} xtl=${xtl_version})
  if(NOT prefix)
    ndcuda_leave_out(${name} "xtensor ${version} from conda-forge")
    return()
  endif()

  set(target ndcuda_tests_${name})
  add_executable(${target} EXCLUDE_FROM_ALL ${xtensor_sources})
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} SYSTEM BEFORE PRIVATE "${prefix}/include")
  target_link_libraries(${target} PRIVATE ndcuda_test_options GTest::gmock GTest::gtest_main)
  # clang-tidy would check the same sources once more for each entry.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  # A test does the compiling, so that a run of other tests does not wait for it.
  ndcuda_add_packaging_test(${name}.build COMMAND
    "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --config $<CONFIG> --target ${target})
  set_tests_properties(packaging.${name}.build PROPERTIES
    FIXTURES_SETUP ${name} RESOURCE_LOCK build_folder)
  ndcuda_add_packaging_test(${name} COMMAND ${target} --gtest_brief=1)
  set_tests_properties(packaging.${name} PROPERTIES FIXTURES_REQUIRED ${name})
endfunction()

if(xtensor_sources)
  ndcuda_add_xtensor_test(0.24.3 0.7.2) # Debian 12's
  ndcuda_add_xtensor_test(0.25.0 0.7.7)
  ndcuda_add_xtensor_test(0.26.0 0.8.2)
  ndcuda_mark_exhaustive(xtensor_0.25 xtensor_0.25.build xtensor_0.26 xtensor_0.26.build)
endif()
