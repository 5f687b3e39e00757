# The environment of every test that runs ndcuda. Tests leave the user's kernel cache alone, and
# idle OpenMP threads must not spin while other tests need the cores.
set(ndcuda_test_environment
  "NDCUDA_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache" OMP_WAIT_POLICY=passive)
