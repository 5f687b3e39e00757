# Tests of NDCUDA_REQUIRE_GPU itself.

# With the GPU hidden, COMMAND must print the switch's message and then FAILS if the switch is on,
# and OTHERWISE with no such message if it is 0 or empty.
function(ndcuda_test_gpu_switch name label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FAILS;OTHERWISE" "ENVIRONMENT;COMMAND")
  set(message "NDCUDA_REQUIRE_GPU is set, but there is no usable GPU")
  set(states on zero empty)
  set(values 1 0 "")
  foreach(state value IN ZIP_LISTS states values)
    set(test require_gpu.${name}.${state})
    set(environment ${arg_ENVIRONMENT} CUDA_VISIBLE_DEVICES= NDCUDA_REQUIRE_GPU=${value})
    add_test(NAME ${test} COMMAND ${arg_COMMAND})
    set_tests_properties(${test} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}")
    if(value)
      set_tests_properties(${test} PROPERTIES PASS_REGULAR_EXPRESSION "${message}.*${arg_FAILS}")
    else()
      set_tests_properties(${test} PROPERTIES FAIL_REGULAR_EXPRESSION "${message}")
      if(DEFINED arg_OTHERWISE)
        set_tests_properties(${test} PROPERTIES PASS_REGULAR_EXPRESSION "${arg_OTHERWISE}")
      endif()
    endif()
  endforeach()
endfunction()
