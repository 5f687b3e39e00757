# ./dev sanitize. Sourced by dev.

# Succeeds if the log of a shard that exited with 0 also shows that it checked something and found
# nothing. Skipped cases and racecheck's warnings do not change the exit status.
is_clean() {
  grep -qE '^=+ (ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards)' "$1" &&
    ! grep -qE '^=+ (ERROR|RACECHECK) SUMMARY: [1-9]|^\[  SKIPPED \]' "$1"
}

# sanitize_cases PROGRAM CASES, for run_sanitizer, whose variables it reads and whose status it sets.
sanitize_cases() {
  local tests=$1 cases=$2 name=${1##*/}
  local shards=$((cases < jobs ? cases : jobs)) check shard log pids

  for check in memcheck racecheck; do
    echo "$name, $check: $cases cases in $shards shards" >&2
    pids=()
    for ((shard = 0; shard < shards; ++shard)); do
      # A shard may hold only cases that run on the CPU, and so never start CUDA.
      GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$shard OMP_WAIT_POLICY=passive \
        NDCUDA_CACHE_DIR=$build/kernel-cache \
        "$sanitizer" --tool "$check" --error-exitcode 1 --require-cuda-init no \
        "$tests" "--gtest_filter=$filter" --gtest_color=no >"$logs/$name.$check.$shard.log" 2>&1 &
      pids+=($!)
    done
    for shard in "${!pids[@]}"; do
      log=$logs/$name.$check.$shard.log
      if ! wait "${pids[shard]}" || ! is_clean "$log"; then
        status=1
        grep -vE '^\[( RUN| +OK|-+\])' "$log" | sed -n 1,60p >&2
        echo "dev: $check found errors, or cases failed or were skipped: see $log" >&2
      fi
    done
  done
}

run_sanitizer() {
  local families='KernelFamilies*:LookupFamilies*:SortMethods*:Searching*:SmallProducts*:ThinProducts*:SymmetricProducts*:SmallReductions*'
  local filter=${1:-$families} logs=$build/sanitize
  local sanitizer tests cases total=0 status=0

  compile ndcuda_tests ndcuda_component_tests
  sanitizer=$(PATH=$PATH:$(cached CUDAToolkit_BIN_DIR) command -v compute-sanitizer) ||
    fail "compute-sanitizer, a part of the CUDA Toolkit, is needed. Put it on the PATH."
  rm -rf "$logs"
  mkdir -p "$logs"

  # Background jobs ignore an interrupt, and would go on holding the GPU.
  trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM
  for tests in "$build"/tests/ndcuda_{,sort_,linalg_,fft_}tests; do
    [[ -x $tests ]] || continue # a component that this build leaves out
    cases=$("$tests" --gtest_list_tests "--gtest_filter=$filter" | awk '/^  /{n++} END{print n+0}')
    ((cases == 0)) || sanitize_cases "$tests" "$cases"
    total=$((total + cases))
  done
  ((total > 0)) || fail "no test case matches $filter."
  ((status == 0)) || exit 1
  echo "No findings." >&2
}
