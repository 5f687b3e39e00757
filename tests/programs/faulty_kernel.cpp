// Runs a statement on a view that reaches far past its memory, prints the error, and exits with 0
// if its arrays and streams can still be destroyed.
#include <cstdint>
#include <cstdio>

#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

int main() try {
  nd::device_ndarray<float, 1> a = nd::ones<float>({2});
  auto staging = nd::pinned_ndarray<float, 1>::from_shape({2});
  const nd::stream_scope scope{nd::stream()};
  a = nd::sqrt(nd::adapt<nd::space::device>(a.data(), {2}, {std::int64_t{1} << 40}));
  nd::copy_async(staging, a);
  nd::synchronize();
  return 1;
} catch (const nd::cuda_error& failure) {
  std::puts(failure.what());
  return 0;
}
