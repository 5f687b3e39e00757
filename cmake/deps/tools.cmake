# Programs that check the code. Works in script mode too.

# Sets `out` to the program `name` at version `first` or later, or to "". When none is installed,
# NDCUDA_DEPS_DIR/<folder> gets the conda-forge packages named by the further arguments.
function(ndcuda_provide_program out name first folder)
  set(${out} "" PARENT_SCOPE)
  unset(ndcuda_program)
  find_program(ndcuda_program NAMES ${name} NAMES_PER_DIR VALIDATOR ndcuda_check_version NO_CACHE)
  if(NOT ndcuda_program)
    ndcuda_conda_install(prefix ${folder} PACKAGES ${ARGN})
    if(prefix)
      find_program(ndcuda_program NAMES ${name} PATHS "${prefix}/bin" NO_DEFAULT_PATH NO_CACHE)
    endif()
  endif()
  if(ndcuda_program)
    set(${out} "${ndcuda_program}" PARENT_SCOPE)
  endif()
endfunction()

# A validator for find_program. It reads `first` from its caller.
function(ndcuda_check_version result program)
  execute_process(COMMAND "${program}" --version OUTPUT_VARIABLE text ERROR_QUIET)
  string(REGEX MATCH "[0-9]+\\.[0-9]+" version "${text}")
  if(NOT version VERSION_GREATER_EQUAL first)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets `out` to clang++, clang-format, clang-tidy, ruff or mypy, as `name` says, or to "".
function(ndcuda_provide_tool out name)
  if(name MATCHES "^clang")
    # Distributions add the version to the name. Before 19, clang cannot parse current xtensor.
    set(names ${name}-22 ${name} ${name}-21 ${name}-20 ${name}-19)
    # clang-tidy needs the compiler's built-in headers, and omp.h.
    ndcuda_provide_program(program "${names}" 19 clang
                           clang-tools=22.1.0 clang-22=22.1.0 llvm-openmp)
  elseif(name STREQUAL "ruff")
    ndcuda_provide_program(program ruff 0.11 ruff ruff=0.15.9)
  elseif(name STREQUAL "mypy")
    ndcuda_provide_program(program mypy 1.10 mypy mypy=1.20.0)
  else()
    message(FATAL_ERROR "Unknown tool \"${name}\".")
  endif()
  set(${out} "${program}" PARENT_SCOPE)
endfunction()

# Sets `out` to a g++ of that major version, or to "".
function(ndcuda_provide_gxx out major)
  cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
  string(REPLACE x86_64 64 architecture ${processor})
  find_program(program g++-${major} NO_CACHE)
  if(NOT program)
    ndcuda_conda_install(prefix gxx-${major} PACKAGES gxx_impl_linux-${architecture}=${major})
    string(REGEX REPLACE ".+" "\\0/bin/${processor}-conda-linux-gnu-g++" program "${prefix}")
  endif()
  set(${out} "${program}" PARENT_SCOPE)
endfunction()
