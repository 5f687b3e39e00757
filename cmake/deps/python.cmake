# Python and nanobind, for the example extension and its tests.

# Sets `out` to the folder of nanobind's CMake package, if `python` has all that is needed.
function(ndcuda_check_python out python)
  execute_process(
    COMMAND "${python}" -c "import nanobind, numpy, pytest; print(nanobind.cmake_dir())"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

# Sets Python_EXECUTABLE and nanobind_ROOT, or stops. The Python on the PATH comes first, because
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
  if(NOT folder)
    ndcuda_missing("Python 3.10 or later with nanobind, NumPy and pytest for its Python tests"
      "Install them (pip install nanobind numpy pytest), name such a Python with "
      "-DPython_EXECUTABLE, or configure with -DNDCUDA_BUILD_PYTHON=OFF.")
  endif()
  message(STATUS "Using ${ndcuda_python} and nanobind from ${folder}")
  set(Python_EXECUTABLE "${ndcuda_python}" PARENT_SCOPE)
  set(nanobind_ROOT "${folder}" PARENT_SCOPE)
endfunction()

# Defines nanobind_add_module. A macro, since both packages answer in variables.
macro(ndcuda_require_python)
  ndcuda_choose_python()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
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
