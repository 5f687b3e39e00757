// Hands an array and its stream to CUB, and another to a hand-written kernel as an mdspan.
#include <cub/device/device_reduce.cuh>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <stdexcept>

#include <ndcuda/mdspan.hpp>
#include <ndcuda/ndcuda.hpp>

#include "verdict.hpp"

namespace nd = ndcuda;

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class Matrix>
__global__ void clear_diagonal(Matrix m) {
  if (threadIdx.x < m.extent(0)) m(threadIdx.x, threadIdx.x) = 0;
}

void clear_diagonal_of(const nd::device_view<int, 2>& square) {
  const auto launch = [&](cudaStream_t stream) {
    clear_diagonal<<<1, 32, 0, stream>>>(nd::to_mdspan(square));
    check(cudaGetLastError());
  };
  nd::enqueue(launch, nd::writes(square));
}

nd::device_ndarray<int, 0> sum_by_cub(const nd::device_ndarray<int, 2>& packed) {
  auto total = nd::device_ndarray<int, 0>::from_shape({});
  std::size_t bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, bytes, packed.data(), total.data(), packed.size()));
  auto scratch = nd::device_ndarray<std::uint8_t, 1>::from_shape({bytes});

  // CUB starts after whatever wrote `packed`, and `scratch` is not reused until CUB has finished.
  const auto launch = [&](cudaStream_t stream) {
    check(cub::DeviceReduce::Sum(scratch.data(), bytes, packed.data(), total.data(), packed.size(),
                                 stream));
  };
  nd::enqueue(launch, nd::reads(packed), nd::writes(total), nd::writes(scratch));
  return total;
}

}  // namespace

int main() {
  return example::verdict("with_cub", [&] {
    nd::device_ndarray<int, 2> a = nd::reshape_view(nd::arange<int>(16), {4, 4});
    nd::device_ndarray<int, 0> total;
    {
      const nd::stream side;
      const nd::stream_scope scope(side);
      clear_diagonal_of(nd::transpose(a));
      total = sum_by_cub(a);
    }
    std::printf("The numbers off the diagonal add up to %d.\n", total.item());
    return total.item() == 90;
  });
}
