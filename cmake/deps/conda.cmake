# Installs packages from conda-forge. Works in script mode too.

# Sets `out` to micromamba, mamba or conda, or to a false value.
function(ndcuda_find_conda out)
  unset(ndcuda_conda_client)
  if(NDCUDA_USE_CONDA)
    find_program(ndcuda_conda_client NAMES micromamba mamba conda NO_CACHE)
    # Shell integration makes the client a function and leaves the program off the PATH.
    foreach(program IN ITEMS "$ENV{MAMBA_EXE}" "$ENV{CONDA_EXE}")
      if(NOT ndcuda_conda_client AND EXISTS "${program}")
        set(ndcuda_conda_client "${program}")
      endif()
    endforeach()
  endif()
  set(${out} "${ndcuda_conda_client}" PARENT_SCOPE)
endfunction()

# Makes NDCUDA_DEPS_DIR/<name> hold PACKAGES and sets `out` to that folder, or to "" on failure.
# HEADERS_ONLY keeps just the headers of the named packages, so the folder is small and can move.
function(ndcuda_conda_install out name)
  cmake_parse_arguments(PARSE_ARGV 2 arg HEADERS_ONLY "" PACKAGES)
  set(${out} "" PARENT_SCOPE)
  set(prefix "${NDCUDA_DEPS_DIR}/${name}")
  set(stamp "${prefix}/packages.txt")
  ndcuda_find_conda(client)
  if(client)
    # Several build folders share the dependencies.
    file(LOCK "${prefix}.lock" GUARD FUNCTION)
  endif()

  if(EXISTS "${stamp}")
    file(READ "${stamp}" present)
    if(present STREQUAL arg_PACKAGES)
      set(${out} "${prefix}" PARENT_SCOPE)
      return()
    endif()
  endif()
  if(NOT client)
    return()
  endif()

  list(JOIN arg_PACKAGES ", " names)
  message(STATUS "Getting ${names} from conda-forge")
  set(environment "${prefix}")
  set(flags "")
  if(arg_HEADERS_ONLY)
    set(environment "${prefix}.partial")
    set(flags --no-deps)
  endif()
  file(REMOVE_RECURSE "${prefix}" "${environment}")
  execute_process(
    COMMAND "${client}" create --yes --quiet --prefix "${environment}"
            --override-channels --channel conda-forge ${flags} ${arg_PACKAGES}
    OUTPUT_FILE "${prefix}.log" ERROR_FILE "${prefix}.log" RESULT_VARIABLE failed)
  if(failed)
    message(STATUS "Getting ${names} from conda-forge failed: see ${prefix}.log")
    file(REMOVE_RECURSE "${environment}")
    return()
  endif()

  if(arg_HEADERS_ONLY)
    file(COPY "${environment}/include" DESTINATION "${prefix}")
    file(REMOVE_RECURSE "${environment}")
  endif()
  file(REMOVE "${prefix}.log")
  file(WRITE "${stamp}" "${arg_PACKAGES}")
  set(${out} "${prefix}" PARENT_SCOPE)
endfunction()
