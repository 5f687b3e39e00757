# Turns on warnings for `target`. Further arguments are more warning flags.
function(ndcuda_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra ${ARGN})
  if(NDCUDA_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()
