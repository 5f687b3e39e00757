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

# Further arguments are the script's own options.
function(ndcuda_add_compiler_test name script)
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
  string(JOIN "$<SEMICOLON>" components ${ndcuda_components})
  ndcuda_add_packaging_test(${name} COMMAND "${CMAKE_COMMAND}" ${ARGN}
    "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DINCLUDE_DIR=${PROJECT_SOURCE_DIR}/include"
    "-DNDCUDA_DEPS_DIR=${NDCUDA_DEPS_DIR}" "-DCOMPONENTS=${components}"
    -DHAS_NANOBIND=${NDCUDA_BUILD_PYTHON} "-DDEPENDENCIES=${dependencies}"
    "-DSOURCE=${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp" -P "${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake")
endfunction()

function(ndcuda_add_headers_test name each_alone)
  string(JOIN "$<SEMICOLON>" command ${ARGN})
  ndcuda_add_compiler_test(headers.${name} compile_headers
                           "-DCOMPILE=${command}" -DEACH_ALONE=${each_alone})
endfunction()

# The test fetches its compiler, so that a run of other tests does not wait for that.
ndcuda_find_conda(conda)
foreach(major RANGE 12 15)
  unset(installed)
  find_program(installed g++-${major} NO_CACHE)
  if(installed OR conda)
    ndcuda_add_compiler_test(compiler.gxx${major} compile_library -DGXX=${major})
  else()
    ndcuda_leave_out(compiler.gxx${major} "g++ ${major}")
  endif()
endforeach()

ndcuda_provide_tool(clang clang++)
if(clang)
  ndcuda_add_compiler_test(compiler.clang compile_library "-DCOMPILER=${clang}")
  ndcuda_add_headers_test(each_alone ON "${clang}" -std=c++20 -fsyntax-only -Wall -Wextra -Werror)
  ndcuda_mark_exhaustive(headers.each_alone)
  ndcuda_add_compiler_test(port_names port_names "-DCLANG=${clang}")
else()
  ndcuda_leave_out(compiler.clang "clang 19 or later")
endif()

if(CUDAToolkit_NVCC_EXECUTABLE AND NOT NDCUDA_CUDA_FETCHED)
  set(nvcc "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++20 -arch=sm_75 -ccbin "${CMAKE_CXX_COMPILER}"
      -Werror all-warnings -Xcompiler=-Wall,-Wextra,-Werror)
  ndcuda_add_headers_test(nvcc OFF ${nvcc} -O2 -Xcompiler=-march=native -x cu
    -c -o "${CMAKE_CURRENT_BINARY_DIR}/headers.o")

  set(object "${CMAKE_CURRENT_BINARY_DIR}/with_nvcc.o")
  add_custom_command(OUTPUT "${object}" DEPENDS with_nvcc.cu DEPFILE "${object}.d"
    COMMAND ${nvcc} --fmad=false "-I${PROJECT_SOURCE_DIR}/include" -MD -MF "${object}.d"
            -c "${CMAKE_CURRENT_SOURCE_DIR}/with_nvcc.cu" -o "${object}" VERBATIM)
  ndcuda_add_test_executable(ndcuda_with_nvcc "${object}")
  set_target_properties(ndcuda_with_nvcc PROPERTIES LINKER_LANGUAGE CXX)
  ndcuda_add_packaging_test(small_floats_under_nvcc COMMAND ndcuda_with_nvcc)
  set_tests_properties(packaging.small_floats_under_nvcc PROPERTIES
    FIXTURES_REQUIRED required_gpu SKIP_RETURN_CODE 77)
else()
  ndcuda_leave_out(headers.nvcc nvcc)
  ndcuda_leave_out(small_floats_under_nvcc nvcc)
endif()

# A user's flags

function(ndcuda_add_flags_test name)
  set(target ndcuda_user_flags_${name})
  add_executable(${target} user_flags.cpp)
  ndcuda_enable_warnings(${target})
  # This processor's own instructions include fused multiply-add, if it has that.
  target_compile_options(${target} PRIVATE -march=native ${ARGN})
  target_link_options(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE ndcuda::ndcuda)
  add_dependencies(ndcuda_test_binaries ${target})
  ndcuda_add_packaging_test(flags.${name} COMMAND ${target})
endfunction()

ndcuda_add_flags_test(contraction -O3 -ffp-contract=fast)
ndcuda_add_flags_test(fast_math -O3 -ffast-math)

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
