# Python and nanobind, for the example extension and its tests.

# Sets `out` to the folder of nanobind's CMake package, if `python` has all that is needed.
function(ndcuda_check_python out python)
  execute_process(
    COMMAND "${python}" -c "import nanobind, numpy, pytest; print(nanobind.cmake_dir())"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

# Sets Python_EXECUTABLE and nanobind_ROOT if it can. The Python on the PATH comes first, because
# it is the one that may have PyTorch, CuPy and JAX.
function(ndcuda_choose_python)
  find_program(ndcuda_python NAMES python3 python NO_CACHE)
  if(Python_EXECUTABLE)
    set(ndcuda_python "${Python_EXECUTABLE}")
  endif()
  ndcuda_check_python(folder "${ndcuda_python}")
  if(NOT folder AND NOT Python_EXECUTABLE)
    ndcuda_conda_install(prefix python PACKAGES python=3.12 nanobind=2.12.0 numpy=2 pytest)
    set(ndcuda_python "${prefix}/bin/python")
    if(prefix)
      ndcuda_check_python(folder "${ndcuda_python}")
    endif()
  endif()
  if(folder)
    set(Python_EXECUTABLE "${ndcuda_python}" PARENT_SCOPE)
  endif()
  set(nanobind_ROOT "${folder}" PARENT_SCOPE)
endfunction()

# Defines nanobind_add_module, or turns NDCUDA_BUILD_PYTHON off for this run. A macro, since both
# packages answer in variables.
macro(ndcuda_provide_python)
  ndcuda_choose_python()
  if(nanobind_ROOT)
    find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
  endif()
  if(nanobind_ROOT AND Python_FOUND)
    find_package(nanobind CONFIG REQUIRED)
    message(STATUS "Using nanobind ${nanobind_VERSION} from ${nanobind_DIR}")
  else()
    message(WARNING "Leaving out the example extension and the Python tests, which need Python "
      "3.10 or later with its headers, nanobind, NumPy and pytest. Install them, or name such a "
      "Python with -DPython_EXECUTABLE.")
    set(NDCUDA_BUILD_PYTHON OFF)
  endif()
endmacro()

# Builds the extension module `name` into the build folder's python/.
function(ndcuda_add_python_module target name source)
  nanobind_add_module(${target} NB_SUPPRESS_WARNINGS "${source}")
  ndcuda_enable_warnings(${target})
  target_link_libraries(${target} PRIVATE ndcuda::ndcuda)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/python>")
  if(TARGET ndcuda_test_binaries)
    add_dependencies(ndcuda_test_binaries ${target})
  endif()
endfunction()
