# cpack packs an install into one archive, which can be unpacked anywhere.
set(CPACK_GENERATOR TGZ)
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" platform)
set(CPACK_PACKAGE_FILE_NAME "ndcuda-${PROJECT_VERSION}-${platform}-cuda${NDCUDA_CUDA_MAJOR}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")

set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "/\\.deps(/|$)" "^${PROJECT_SOURCE_DIR}/build[^/]*/"
  "^${PROJECT_BINARY_DIR}/")
include(CPack)
