# ./dev sanitize. Sourced by dev.

# Succeeds if the log of a shard that exited with 0 also shows that it checked something and found
# nothing. Skipped cases and racecheck's warnings do not change the exit status.
is_clean() {
  grep -qE '^=+ (ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards)' "$1" &&
    ! grep -qE '^=+ (ERROR|RACECHECK) SUMMARY: [1-9]|^\[  SKIPPED \]' "$1"
}

run_sanitizer() {
  local filter=${1:-'KernelFamilies*:LookupFamilies*'}
  local tests=$build/tests/ndcuda_tests logs=$build/sanitize
  local sanitizer cases shards check shard log pids status=0

  compile ndcuda_tests
  sanitizer=$(PATH=$PATH:$(cached CUDAToolkit_BIN_DIR) command -v compute-sanitizer) ||
    fail "compute-sanitizer, a part of the CUDA Toolkit, is needed. Put it on the PATH."
  cases=$("$tests" --gtest_list_tests "--gtest_filter=$filter" | grep -c '^  ') ||
    fail "no test case matches $filter."
  shards=$((cases < jobs ? cases : jobs))
  rm -rf "$logs"
  mkdir -p "$logs"

  # Background jobs ignore an interrupt, and would go on holding the GPU.
  trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM
  for check in memcheck racecheck; do
    echo "$check: $cases cases in $shards shards" >&2
    pids=()
    for ((shard = 0; shard < shards; ++shard)); do
      # A shard may hold only cases that run on the CPU, and so never start CUDA.
      GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$shard OMP_WAIT_POLICY=passive \
        NDCUDA_CACHE_DIR=$build/kernel-cache \
        "$sanitizer" --tool "$check" --error-exitcode 1 --require-cuda-init no \
        "$tests" "--gtest_filter=$filter" --gtest_color=no >"$logs/$check.$shard.log" 2>&1 &
      pids+=($!)
    done
    for shard in "${!pids[@]}"; do
      log=$logs/$check.$shard.log
      if ! wait "${pids[shard]}" || ! is_clean "$log"; then
        status=1
        grep -vE '^\[( RUN| +OK|-+\])' "$log" | sed -n 1,60p >&2
        echo "dev: $check found errors, or cases failed or were skipped: see $log" >&2
      fi
    done
  done
  ((status == 0)) || exit 1
  echo "No findings." >&2
}
