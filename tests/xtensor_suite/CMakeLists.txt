# What ./dev xtensor-suite needs from the build: one shared library, against which its many
# programs link quickly, and a file of arguments.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(ndcuda_whole SHARED EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
# The generator expression gives every configuration the same folder, and so the same arguments.
set_target_properties(ndcuda_whole PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")
target_link_libraries(ndcuda_whole PRIVATE ndcuda::sort)
target_link_options(ndcuda_whole PRIVATE -s
  "LINKER:--whole-archive,$<TARGET_FILE:ndcuda::sort>,$<TARGET_FILE:ndcuda>,--no-whole-archive")

set(arguments "--compiler=${CMAKE_CXX_COMPILER}\n--library=$<TARGET_FILE:ndcuda_whole>\n")
foreach(target IN ITEMS ndcuda ndcuda::xtensor)
  string(APPEND arguments
    "--include=$<JOIN:$<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>,\n--include=>\n")
endforeach()
file(GENERATE OUTPUT arguments.txt CONTENT "${arguments}")
