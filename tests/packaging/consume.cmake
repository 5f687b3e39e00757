# Test step: builds and runs consumer/ in a temporary folder, getting ndcuda in the way KIND names.
cmake_minimum_required(VERSION 3.25)

set(ONE_KERNEL "${BINARY_DIR}/tests/programs/one_kernel")
include("${SOURCE_DIR}/cmake/testing/require_gpu.cmake")

execute_process(COMMAND mktemp -d -t ndcuda-consumer.XXXXXX
                OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
message(STATUS "Working in ${work}, which is kept if the test fails")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/consumer" DESTINATION "${work}")

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${work}"
                  COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Installs into `prefix` by way of another folder. The checkout cannot be deleted under its own
# tests, so this checks that no package file points into it.
function(install_and_move)
  unset(ENV{DESTDIR})
  run("${CMAKE_COMMAND}" --install "${BINARY_DIR}" --config "${CONFIG}" --prefix "${work}/staged")
  file(RENAME "${work}/staged" "${work}/prefix")
  file(GLOB_RECURSE package_files "${work}/prefix/*.cmake" "${work}/prefix/*.pc")
  foreach(file IN LISTS package_files)
    file(READ "${file}" text)
    foreach(folder IN ITEMS "${SOURCE_DIR}" "${BINARY_DIR}" "${DEPS_DIR}")
      string(FIND "${text}" "${folder}/" position)
      if(position GREATER_EQUAL 0)
        message(FATAL_ERROR "${file} depends on ${folder}.")
      endif()
    endforeach()
  endforeach()
endfunction()

# Makes `origin` a repository of the working tree, so that uncommitted changes are tested too.
function(commit_snapshot)
  foreach(entry IN ITEMS CMakeLists.txt cmake include kernels src)
    file(COPY "${SOURCE_DIR}/${entry}" DESTINATION "${work}/origin")
  endforeach()
  # Under a git hook these would name the user's own repository.
  foreach(variable IN ITEMS GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE)
    unset(ENV{${variable}})
  endforeach()
  set(ENV{GIT_CONFIG_GLOBAL} /dev/null)
  set(git "${GIT}" -C origin -c user.name=test -c user.email=test@example.invalid)
  run(${git} init --quiet --initial-branch=main)
  run(${git} add .)
  run(${git} commit --quiet --message Snapshot)
endfunction()

function(compile_with_pkg_config package source program)
  execute_process(COMMAND "${PKG_CONFIG}" --cflags --libs ${package}
                  OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(flags UNIX_COMMAND "${CXX_FLAGS} ${flags}")
  run("${CXX}" -std=c++20 consumer/${source}.cpp ${flags} "-Wl,-rpath,${work}/prefix/${LIBDIR}"
      -o build/${program})
endfunction()

# An empty build type means no optimisation, which compiles fastest.
set(configure "${CMAKE_COMMAND}" -S consumer -B build --no-warn-unused-cli -DCMAKE_BUILD_TYPE=
  "-DCMAKE_CXX_COMPILER=${CXX}" "-DCMAKE_CXX_FLAGS=${CXX_FLAGS}")
set(build "${CMAKE_COMMAND}" --build build --parallel ${JOBS})
unset(ENV{CMAKE_GENERATOR})

if(KIND STREQUAL "find_package")
  install_and_move()
  run(${configure} "-DCMAKE_PREFIX_PATH=${work}/prefix")
  file(STRINGS "${work}/build/CMakeCache.txt" needless REGEX "^NDCUDA_cu(blas|fft|solver)")
  if(needless)
    message(FATAL_ERROR "A user of the core alone has looked for ${needless}.")
  endif()
  list(JOIN COMPONENTS "," names)
  if(NVCC)
    list(APPEND configure "-DCMAKE_CUDA_COMPILER=${NVCC}" -DCMAKE_CUDA_ARCHITECTURES=75)
  endif()
  run(${configure} -DCOMPONENTS=${names})
  run(${build})
elseif(KIND STREQUAL "pkg_config")
  install_and_move()
  set(ENV{PKG_CONFIG_PATH} "${work}/prefix/${LIBDIR}/pkgconfig")
  file(MAKE_DIRECTORY "${work}/build")
  compile_with_pkg_config(ndcuda main consumer)
  foreach(name IN LISTS COMPONENTS)
    compile_with_pkg_config(ndcuda-${name} ${name} ${name})
  endforeach()
elseif(KIND STREQUAL "fetch_content")
  commit_snapshot()
  run(${configure} "-DNDCUDA_GIT_URL=file://${work}/origin" -DCMAKE_UNITY_BUILD=ON
      "-DNDCUDA_DEPS_DIR=${DEPS_DIR}" "-DCUDAToolkit_ROOT=${CUDA_ROOT}")
  file(REMOVE_RECURSE "${work}/origin")
  run(${build})
  file(REMOVE_RECURSE "${work}/build/_deps/ndcuda-src")
  file(GLOB_RECURSE needless "${work}/build/libndcuda-*")
  if(needless)
    message(FATAL_ERROR "A user of the core alone has built ${needless}.")
  endif()
  set(COMPONENTS "")
else()
  message(FATAL_ERROR "Unknown KIND \"${KIND}\".")
endif()

foreach(program IN ITEMS consumer ${COMPONENTS})
  run("${work}/build/${program}")
endforeach()
file(REMOVE_RECURSE "${work}")
