# Test step for programs that do without a GPU. Under NDCUDA_REQUIRE_GPU, it fails unless the
# program ONE_KERNEL can run on one.
cmake_minimum_required(VERSION 3.25)

if(NOT "$ENV{NDCUDA_REQUIRE_GPU}" MATCHES "^0?$")
  execute_process(COMMAND "${ONE_KERNEL}" RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "NDCUDA_REQUIRE_GPU is set, but there is no usable GPU.\n"
                        "${ONE_KERNEL} gave: ${failed}")
  endif()
endif()
