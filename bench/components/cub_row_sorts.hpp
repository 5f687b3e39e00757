// Each way in which CUB can sort rows of equal length.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace bench {

enum class cub_routine : std::uint8_t {
  segmented_sort,
  segmented_radix_sort,
  radix_sort_of_each_row,
  merge_sort_on_chip,  ///< WarpMergeSort or BlockMergeSort, compiled for the next power of two.
  radix_sort_on_chip,  ///< BlockRadixSort, likewise.
};

inline constexpr std::pair<cub_routine, const char*> cub_routines[] = {
    {cub_routine::segmented_sort, "DeviceSegmentedSort"},
    {cub_routine::segmented_radix_sort, "DeviceSegmentedRadixSort"},
    {cub_routine::radix_sort_of_each_row, "DeviceRadixSort"},
    {cub_routine::merge_sort_on_chip, "Warp/BlockMergeSort"},
    {cub_routine::radix_sort_on_chip, "BlockRadixSort"}};

inline constexpr int longest_on_chip = 16384;

/// Floats, and for an argsort their positions. Those have 32 bits, which favours CUB.
struct cub_rows {
  int rows;
  int length;
  const int* offsets;  ///< Of each row, and of the end.
  const float* input;
  float* output;
  const int* positions = nullptr;
  int* order = nullptr;
};

/// With null `scratch`, only sets `scratch_bytes`. Gives `cudaErrorNotSupported` for a length that
/// the routine cannot take.
cudaError_t cub_sort_rows(cub_routine routine, const cub_rows& job, void* scratch,
                          std::size_t& scratch_bytes, cudaStream_t on);

/// DeviceRadixSort on one row, for `std::int32_t`, `float` and `double`.
template <class Key>
cudaError_t cub_sort_vector(const Key* input, Key* output, int count, void* scratch,
                            std::size_t& scratch_bytes, cudaStream_t on);

}  // namespace bench
