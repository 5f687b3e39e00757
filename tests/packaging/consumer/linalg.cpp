// A user of ndcuda::linalg. It reaches both cuBLAS and cuSOLVER, so both must link.
#include <ndcuda/linalg.hpp>
#include <ndcuda/ndcuda.hpp>

int main() {
  if (!ndcuda::gpu_available()) return 0;
  const ndcuda::device_ndarray<float, 2> a = {{2, 0}, {0, 4}};
  return ndcuda::sum(ndcuda::linalg::matmul(a, ndcuda::linalg::inv(a))).item() == 2 ? 0 : 1;
}
