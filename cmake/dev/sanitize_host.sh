# ./dev sanitize-host. Sourced by dev.

run_host_sanitizer() {
  local check=${1:-} flags names
  # Unoptimised, because compiling takes longer than running.
  local options=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DCMAKE_UNITY_BUILD=ON
    -DNDCUDA_BUILD_BENCHMARKS=OFF -DNDCUDA_BUILD_EXAMPLES=OFF -DNDCUDA_INSTALL=OFF)
  case $check in
    address) flags=address,undefined ;;
    thread)
      flags=thread
      # ThreadSanitizer cannot see the synchronisation inside OpenMP's runtime.
      options+=(-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON)
      ;;
    *) fail "choose a sanitizer: address (which includes UBSan) or thread." ;;
  esac
  shift
  names=$(IFS=';' && echo "$*")
  build=$build/sanitize-$check
  configure "${options[@]}" "-DCMAKE_CXX_FLAGS=-fsanitize=$flags" "-DNDCUDA_TEST_SOURCES=$names"
  compile ndcuda_tests
  # The GPU is hidden, so its cases are skipped. Some cases ask for more memory than exists.
  CUDA_VISIBLE_DEVICES='' NDCUDA_REQUIRE_GPU=0 \
    NDCUDA_CACHE_DIR=$build/kernel-cache OMP_WAIT_POLICY=passive \
    ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
    TSAN_OPTIONS=allocator_may_return_null=1 \
    "$build/tests/ndcuda_tests" --gtest_brief=1 | grep -vE '^(needs a GPU|.*: Skipped|)$'
}
