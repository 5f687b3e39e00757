#include "host/blocks.hpp"

#include <array>
#include <cstring>
#include <utility>

namespace ndcuda::detail {
namespace {

// Rows shorter than this are walked down the block, so that the inner loop is the long one.
constexpr std::int64_t short_row = 8;

// The strides are template arguments where knowing them lets the compiler vectorise.
template <class Item, int FromStride>
void gather_row(Item* __restrict to, const Item* __restrict from, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) to[i] = from[i * FromStride];
}

template <class Item>
void copy_row(Item* to, std::int64_t to_stride, const Item* from, std::int64_t from_stride,
              std::int64_t count) {
  if (to_stride == 1) {
    switch (from_stride) {
      case -1:
        return gather_row<Item, -1>(to, from, count);
      case 0:
        return gather_row<Item, 0>(to, from, count);
      case 1:
        return static_cast<void>(
            std::memmove(to, from, static_cast<std::size_t>(count) * sizeof(Item)));
      case 2:
        return gather_row<Item, 2>(to, from, count);
      default:
        break;
    }
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
}

template <class Word, int Words = 1>
void copy_items(std::byte* to, block_strides to_strides, const std::byte* from,
                block_strides from_strides, block_shape shape) {
  // Packed, because std::complex is aligned only to its parts.
  struct [[gnu::packed, gnu::may_alias]] item {
    Word words[Words];
  };
  if (shape.width < short_row && shape.height > shape.width) {
    std::swap(shape.width, shape.height);
    std::swap(to_strides.across, to_strides.down);
    std::swap(from_strides.across, from_strides.down);
  }
  for (std::int64_t row = 0; row < shape.height; ++row) {
    copy_row(reinterpret_cast<item*>(to) + row * to_strides.down, to_strides.across,
             reinterpret_cast<const item*>(from) + row * from_strides.down, from_strides.across,
             shape.width);
  }
}

}  // namespace

void copy_block(std::byte* to, block_strides to_strides, const std::byte* from,
                block_strides from_strides, block_shape shape, int item_size) {
  if (to_strides.is_dense(shape) && from_strides.is_dense(shape)) {
    std::memmove(to, from, static_cast<std::size_t>(shape.width * shape.height * item_size));
    return;
  }
  const auto copy = item_size == 1   ? copy_items<std::uint8_t>
                    : item_size == 2 ? copy_items<std::uint16_t>
                    : item_size == 4 ? copy_items<std::uint32_t>
                    : item_size == 8 ? copy_items<std::uint64_t>
                                     : copy_items<std::uint64_t, 2>;
  copy(to, to_strides, from, from_strides, shape);
}

void fill_positions(std::int64_t* to, std::int64_t first, block_strides strides,
                    block_shape shape) {
  for (std::int64_t row = 0; row < shape.height; ++row) {
    for (std::int64_t column = 0; column < shape.width; ++column) {
      *to++ = first + row * strides.down + column * strides.across;
    }
  }
}

}  // namespace ndcuda::detail
