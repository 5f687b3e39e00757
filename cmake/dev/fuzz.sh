# ./dev fuzz. Sourced by dev, after lint.sh.

# The parser and what it needs are compiled apart from the build, which may use another compiler.
run_fuzzer() {
  local seconds=${1:-60} folder=$build/fuzz clang
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "\"$seconds\" is not a number of seconds."
  clang=$(tool clang++)
  mkdir -p "$folder/corpus"
  "$clang" -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -I "$root/include" -I "$root/src" -o "$folder/npy_header" "$root/tests/fuzz/npy_header.cpp" \
    "$root"/src/{io/npy_header,exchange/type_codes,base/text}.cpp
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' \
    "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }" >"$folder/corpus/seed"
  "$folder/npy_header" "$folder/corpus" -dict="$root/tests/fuzz/npy_header.dict" -max_len=512 \
    -max_total_time="$seconds" -artifact_prefix="$folder/"
}
