// Launches __global__ functions from this file on arrays, with the library's ordering and checks.
#include <cstdio>

#include <ndcuda/kernel.hpp>
#include <ndcuda/ndcuda.hpp>

#include "verdict.hpp"

namespace nd = ndcuda;

namespace {

__global__ void add_row(nd::kernel_view<int, 2> matrix, const int* row, int times) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (matrix.contains(y, x)) matrix(y, x) += times * row[x];
}

}  // namespace

int main() {
  return example::verdict("with_nvcc", [&] {
    nd::device_ndarray<int, 2> a = nd::zeros<int>({3, 3});
    const nd::device_ndarray<int, 1> row = {1, 2, 3};
    nd::launch(nd::launch_config::covering(a.shape(), {16, 16}), add_row, a, row, 1);

    const nd::kernel kernel(add_row);
    const auto call = kernel.prepare(kernel.config_for(a.shape()));
    call.on(nd::stream(), nd::transpose(a), row, 10);

    const int corner = nd::view(a, 2, 0).item();
    std::printf("a(2, 0) is %d, from %d registers a thread.\n", corner,
                kernel.attributes().registers);
    return corner == 31;
  });
}
