# Test step: each public name that port.hpp sees in ndcuda must be in the port namespaces too.
cmake_minimum_required(VERSION 3.25)

file(WRITE "${SOURCE}" "#include <ndcuda/port.hpp>\n")
execute_process(COMMAND "${CLANG}" -std=c++20 -fsyntax-only -Xclang -ast-list "-I${INCLUDE_DIR}"
                        "${SOURCE}" OUTPUT_VARIABLE declared COMMAND_ERROR_IS_FATAL ANY)

# Sets `out` to the names directly inside the namespaces that `scope` matches, or their `random`.
function(names_in out scope)
  string(REPLACE "\n" "\n\n" lines "\n${declared}")
  string(REGEX MATCHALL "\n${scope}::(random::)?[a-z][a-z0-9_]*\n" names "${lines}")
  list(TRANSFORM names REPLACE "\n${scope}::(.*)\n" "\\2")
  list(REMOVE_DUPLICATES names)
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

names_in(missing "ndcuda(::native|)")
names_in(ported "ndcuda::port::(common|host)")
if(NOT "sum" IN_LIST missing OR NOT "random::rand" IN_LIST missing)
  message(FATAL_ERROR "Could not read the core's names from clang.")
endif()
# swap is a hidden friend.
list(REMOVE_ITEM missing ${ported} detail native port swap)
if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "Add these to include/ndcuda/port/core_names.hpp: ${missing}")
endif()
