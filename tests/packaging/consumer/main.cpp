// A user's program. It reaches both the CPU back end and the CUDA runtime, so both must link.
#include <ndcuda/ndcuda.hpp>

#include <cstdio>

int main() {
  ndcuda::host_ndarray<float, 2> a = {{1, 2}, {3, 4}};
  ndcuda::host_ndarray<float, 2> b = ndcuda::transpose(a) * 2 + 1;
  std::printf("b(0, 1) = %g, GPU available: %s\n", b(0, 1), ndcuda::gpu_available() ? "yes" : "no");
  if (b(0, 1) != 7) return 1;
  // Only a kernel shows that the library needs none of its sources at run time.
  return !ndcuda::gpu_available() || ndcuda::sum(ndcuda::to_device(b)).item() == 24 ? 0 : 1;
}
