# A user's project. It enables only CXX and leaves the language standard to ndcuda::ndcuda.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

string(REPLACE "," ";" components "${COMPONENTS}")

if(NDCUDA_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ndcuda GIT_REPOSITORY "${NDCUDA_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(ndcuda)
else()
  find_package(ndcuda REQUIRED ${components} OPTIONAL_COMPONENTS no_such_library)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ndcuda::ndcuda)

# Only with nvcc named does it also have a .cu file.
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_library(kernels OBJECT kernels.cu)
  target_link_libraries(kernels PRIVATE ndcuda::ndcuda)
endif()

foreach(name IN LISTS components)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ndcuda::${name})
endforeach()
