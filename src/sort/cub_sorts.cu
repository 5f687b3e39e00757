#include "sort/cub_sorts.hpp"

#include <cuda_fp16.h>
#include <thrust/system/cuda/detail/execution_policy.h>  // the launcher's header must follow it

#include "cuda/launch.hpp"

// How many kernels CUB launches depends on its release and on the GPU, and it does not say. Its
// launcher makes this call once after each.
#define cudaPeekAtLastError() (::ndcuda::detail::count_launches(), cudaPeekAtLastError())
#include <thrust/system/cuda/detail/core/triple_chevron_launch.h>
#undef cudaPeekAtLastError

#include <cub/device/device_radix_sort.cuh>

namespace ndcuda::detail {

cudaError_t cub_sort_keys(void* scratch, std::size_t& scratch_bytes, cub_key type,
                          const void* input, void* output, std::int64_t count, cudaStream_t on) {
  const auto sort_as = [&]<class Key>(Key) {
    return CUB_NS_QUALIFIER::DeviceRadixSort::SortKeys(
        scratch, scratch_bytes, static_cast<const Key*>(input), static_cast<Key*>(output), count, 0,
        8 * sizeof(Key), on);
  };
  switch (type) {
    case cub_key::uint8:
      return sort_as(std::uint8_t{});
    case cub_key::uint16:
      return sort_as(std::uint16_t{});
    case cub_key::uint32:
      return sort_as(std::uint32_t{});
    case cub_key::uint64:
      return sort_as(std::uint64_t{});
    case cub_key::int32:
      return sort_as(std::int32_t{});
    case cub_key::int64:
      return sort_as(std::int64_t{});
    case cub_key::float16:
      return sort_as(__half{});
    case cub_key::float32:
      return sort_as(float{});
    case cub_key::float64:
      return sort_as(double{});
  }
  return cudaErrorInvalidValue;
}

cudaError_t cub_sort_pairs(void* scratch, std::size_t& scratch_bytes, cub_pairs& pairs,
                           std::int64_t count, cudaStream_t on) {
  const auto sort_as = [&]<class Key>(Key) {
    CUB_NS_QUALIFIER::DoubleBuffer<Key> keys(static_cast<Key*>(pairs.keys[0]),
                                             static_cast<Key*>(pairs.keys[1]));
    CUB_NS_QUALIFIER::DoubleBuffer<std::uint32_t> positions(pairs.positions[0], pairs.positions[1]);
    keys.selector = positions.selector = pairs.current;
    const cudaError_t status = CUB_NS_QUALIFIER::DeviceRadixSort::SortPairs(
        scratch, scratch_bytes, keys, positions, count, 0, pairs.key_bits, on);
    pairs.current = positions.selector;
    return status;
  };
  return pairs.key_bits > 32 ? sort_as(std::uint64_t{}) : sort_as(std::uint32_t{});
}

}  // namespace ndcuda::detail
