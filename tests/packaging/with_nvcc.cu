// The 16-bit floats in a kernel that nvcc compiles. It exits with 0 if they act as on the CPU, and
// with 77 if there is no GPU.
#include <limits>

#include "ndcuda/kernel.hpp"
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

template <class T>
__host__ __device__ T mixed(T value, int position) {
  constexpr T most = std::numeric_limits<T>::max();
  T result = position;
  result /= 3;
  result += value * T(0.1);
  if (result > 200) return position % 2 == 0 ? most : T::from_bits(value.bits());
  return T(nd::half(nd::bfloat16(result)));
}

template <class T>
__global__ void mix(nd::kernel_view<T, 1> values) {
  const int i = threadIdx.x;
  values(i) = mixed(values(i), i);
}

template <class T>
bool matches_the_cpu() {
  constexpr int count = 1000;
  const nd::host_ndarray<T, 1> given = nd::arange<float>(count) / 7;
  auto values = nd::to_device(given);
  nd::launch({.grid = 1, .block = count}, mix<T>, values);
  const auto found = nd::to_host(values);
  for (int i = 0; i < count; ++i) {
    if (found(i).bits() != mixed(given(i), i).bits()) return false;
  }
  return true;
}

int main() {
  if (!nd::gpu_available()) return 77;
  return matches_the_cpu<nd::half>() && matches_the_cpu<nd::bfloat16>() ? 0 : 1;
}
