// A user's .cu file, which must get C++20 from ndcuda::ndcuda too.
#include <ndcuda/kernel.hpp>

__global__ void clear(ndcuda::kernel_view<float, 1> values) { values(threadIdx.x) = 0; }
