# Test step: SOURCE must fail to compile with CASE_<CASE> defined, and with the expected message.
# With an empty CASE it must compile, with no help from the header PRECOMPILED.
cmake_minimum_required(VERSION 3.25)

list(TRANSFORM INCLUDES PREPEND -I)
set(compile "${CXX}" -std=c++20 -fsyntax-only -w ${FLAGS} ${INCLUDES} "${SOURCE}")
if(CASE STREQUAL "")
  execute_process(COMMAND ${compile} COMMAND_ERROR_IS_FATAL ANY)
  return()
endif()

file(READ "${SOURCE}" text)
if(NOT text MATCHES "defined\\(CASE_${CASE}\\) *// expect: *([^\n]*[^\n ])")
  message(FATAL_ERROR "CASE_${CASE} needs '// expect: <regular expression>' on the same line.")
endif()
set(expected "${CMAKE_MATCH_1}")

execute_process(COMMAND ${compile} -include "${PRECOMPILED}" -DCASE_${CASE}
                ERROR_VARIABLE output RESULT_VARIABLE failed)
if(NOT failed)
  message(FATAL_ERROR "CASE_${CASE} compiled. It should fail with: ${expected}")
elseif(NOT output MATCHES "${expected}")
  message("${output}")
  message(FATAL_ERROR "CASE_${CASE} failed to compile, but not with: ${expected}")
endif()
