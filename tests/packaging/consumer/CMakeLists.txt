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

foreach(name IN LISTS components)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ndcuda::${name})
endforeach()
