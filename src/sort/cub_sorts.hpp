// CUB's radix sorts, bare. With null `scratch`, each only sets `scratch_bytes`.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace ndcuda::detail {

/// The key types that are compiled. Each costs seconds of build time.
enum class cub_key : std::uint8_t {
  uint8,
  uint16,
  uint32,
  uint64,
  int32,
  int64,
  float16,
  float32,
  float64
};

cudaError_t cub_sort_keys(void* scratch, std::size_t& scratch_bytes, cub_key type,
                          const void* input, void* output, std::int64_t count, cudaStream_t on);

/// Unsigned keys of 4 or 8 bytes with their positions, and a spare buffer for each.
struct cub_pairs {
  void* keys[2];
  std::uint32_t* positions[2];
  int key_bits;     ///< Only these low bits are compared. More than 32 means 8-byte keys.
  int current = 0;  ///< The buffers with the input, and afterwards those with the result.
};

cudaError_t cub_sort_pairs(void* scratch, std::size_t& scratch_bytes, cub_pairs& pairs,
                           std::int64_t count, cudaStream_t on);

}  // namespace ndcuda::detail
