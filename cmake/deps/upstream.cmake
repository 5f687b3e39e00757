# Fetches pinned upstream releases.
include(FetchContent)

set(ndcuda_release_xtl
  https://github.com/xtensor-stack/xtl/archive/0.8.2.tar.gz
  8fb38d6a5856aab5740d2ccb3d791d289f648d4cc506b94a1338fe5fce100c11)
set(ndcuda_release_xtensor
  https://github.com/xtensor-stack/xtensor/archive/0.27.1.tar.gz
  117c192ae3b7c37c0156dedaa88038e0599a6b264666c3c6c2553154b500fe23)
set(ndcuda_release_dlpack
  https://github.com/dmlc/dlpack/archive/v1.3.tar.gz
  f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f)
set(ndcuda_release_googletest
  https://github.com/google/googletest/archive/refs/tags/v1.17.0.tar.gz
  65fab701d9829d38cb77c14acdc431d2108bfdbf8979e40eb8ae567edf10b27c)
set(ndcuda_release_benchmark
  https://github.com/google/benchmark/archive/v1.9.4.tar.gz
  b334658edd35efcf06a99d9be21e4e93e092bd5f95074c1673d5c8705d95c104)

# Unpacks the release of `name` and sets `out` to its source folder, or to "" on failure.
function(ndcuda_fetch_release out name)
  set(${out} "" PARENT_SCOPE)
  if(NOT NDCUDA_USE_UPSTREAM)
    return()
  endif()
  list(GET ndcuda_release_${name} 0 url)
  list(GET ndcuda_release_${name} 1 expected_hash)
  cmake_path(GET url FILENAME file_name)
  set(archive "${NDCUDA_DEPS_DIR}/downloads/${name}-${file_name}")

  # FetchContent would abort on a failed download, before the message that says what to install.
  file(LOCK "${NDCUDA_DEPS_DIR}/downloads.lock" GUARD FUNCTION)
  if(NOT EXISTS "${archive}")
    message(STATUS "Downloading ${url}")
    file(DOWNLOAD "${url}" "${archive}.partial" TLS_VERIFY ON INACTIVITY_TIMEOUT 30 STATUS status)
    list(POP_FRONT status failed)
    if(failed)
      message(STATUS "Downloading ${url} failed: ${status}")
      file(REMOVE "${archive}.partial")
      return()
    endif()
    file(RENAME "${archive}.partial" "${archive}")
  endif()
  file(SHA256 "${archive}" hash)
  if(NOT hash STREQUAL expected_hash)
    message(STATUS "Discarding ${archive}: its SHA-256 is ${hash}, not ${expected_hash}")
    file(REMOVE "${archive}")
    return()
  endif()

  # A SOURCE_SUBDIR that does not exist leaves it to the caller whether to add the project.
  FetchContent_Declare(ndcuda_${name} URL "${archive}" URL_HASH SHA256=${hash} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(ndcuda_${name})
  set(${out} "${ndcuda_${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()
