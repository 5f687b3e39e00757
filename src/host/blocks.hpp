// Moves a two-dimensional block between a strided operand and a dense buffer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ndcuda::detail {

// A few buffers of this size fit the L1 cache, and a call for each block costs little. Twice
// the size keeps each operand's memory idle for longer, and a triad takes half as long again.
inline constexpr std::int64_t block_bytes = 4096;

/// Fewer are not worth a task of their own.
inline constexpr std::int64_t min_task_blocks = 16;

struct block_shape {
  std::int64_t width;
  std::int64_t height;
};

/// In elements, along a block's width and height.
struct block_strides {
  std::int64_t across;
  std::int64_t down;

  bool is_dense(block_shape shape) const {
    return (across == 1 || shape.width == 1) && (down == shape.width || shape.height == 1);
  }
};

void copy_block(std::byte* to, block_strides to_strides, const std::byte* from,
                block_strides from_strides, block_shape shape, int element_size);

/// Writes `count` copies of one element.
void fill_items(std::byte* to, const void* item, std::int64_t count, int element_size);

/// Writes the values of an index operand, densely.
void fill_positions(std::int64_t* to, std::int64_t first, block_strides strides, block_shape shape);

}  // namespace ndcuda::detail
