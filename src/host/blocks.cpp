#include "host/blocks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace ndcuda::detail {
namespace {

// Rows shorter than this are walked down the block, so that the inner loop is the long one.
constexpr std::int64_t short_row = 8;

// Packed, because std::complex is aligned only to its parts.
template <class Word, int Words>
struct [[gnu::packed, gnu::may_alias]] packed_item {
  Word words[Words];
};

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
      case 3:
        return gather_row<Item, 3>(to, from, count);
      default:
        break;
    }
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
}

constexpr std::size_t tile_bytes = 16;

/// Turns a square of words whose rows are one vector each. Interleaving the upper rows with the
/// lower ones, once for each bit of the side, does it.
template <class Word, std::size_t... I>
void turn_tile(std::byte* to, std::int64_t to_pitch, const std::byte* from, std::int64_t from_pitch,
               std::index_sequence<I...> /*lanes*/) {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from a dependent alias
  typedef Word row __attribute__((vector_size(tile_bytes)));
  constexpr std::size_t side = sizeof...(I);
  row rows[side];
  (std::memcpy(&rows[I], from + std::int64_t{I} * from_pitch, tile_bytes), ...);
#pragma GCC unroll 4
  for (std::size_t bit = 1; bit < side; bit *= 2) {
    const row before[side] = {rows[I]...};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side / 2; ++i) {
      const row upper = before[i];
      const row lower = before[i + side / 2];
      rows[2 * i] = __builtin_shufflevector(upper, lower, (I / 2 + I % 2 * side)...);
      rows[2 * i + 1] = __builtin_shufflevector(upper, lower, ((I + side) / 2 + I % 2 * side)...);
    }
  }
  (std::memcpy(to + std::int64_t{I} * to_pitch, &rows[I], tile_bytes), ...);
}

/// Copies columns that are dense in `from` to rows that are dense in `to`, if a tile fits.
template <class Word>
bool copy_turned(std::byte* to, std::int64_t to_down, const std::byte* from,
                 std::int64_t from_across, block_shape shape) {
  constexpr std::int64_t size = sizeof(Word);
  constexpr std::int64_t side = tile_bytes / size;
  if (shape.width < side || shape.height < side) return false;
  // The last tile along each side moves back to fit, and copies some elements again.
  for (std::int64_t next_column = 0; next_column < shape.width; next_column += side) {
    const std::int64_t column = std::min(next_column, shape.width - side);
    for (std::int64_t next_row = 0; next_row < shape.height; next_row += side) {
      const std::int64_t row = std::min(next_row, shape.height - side);
      turn_tile<Word>(to + (row * to_down + column) * size, to_down * size,
                      from + (column * from_across + row) * size, from_across * size,
                      std::make_index_sequence<side>{});
    }
  }
  return true;
}

template <class Word, int Words = 1>
void copy_items(std::byte* to, block_strides to_strides, const std::byte* from,
                block_strides from_strides, block_shape shape) {
  using item = packed_item<Word, Words>;
  if (Words == 1 && to_strides.across == 1 && from_strides.down == 1 &&
      std::abs(from_strides.across) > 1 &&
      copy_turned<Word>(to, to_strides.down, from, from_strides.across, shape)) {
    return;
  }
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

template <class Word, int Words = 1>
void fill_with(std::byte* to, const void* from, std::int64_t count) {
  using item = packed_item<Word, Words>;
  std::array<item, tile_bytes / sizeof(item)> group;
  group.fill(*static_cast<const item*>(from));
  auto* const items = reinterpret_cast<item*>(to);
  std::int64_t done = 0;
  for (; done + std::ssize(group) <= count; done += std::ssize(group))
    std::memcpy(items + done, &group, sizeof group);
  for (; done < count; ++done) items[done] = group[0];
}

}  // namespace

void fill_items(std::byte* to, const void* item, std::int64_t count, int element_size) {
  const auto fill = element_size == 1   ? fill_with<std::uint8_t>
                    : element_size == 2 ? fill_with<std::uint16_t>
                    : element_size == 4 ? fill_with<std::uint32_t>
                    : element_size == 8 ? fill_with<std::uint64_t>
                                        : fill_with<std::uint64_t, 2>;
  fill(to, item, count);
}

void copy_block(std::byte* to, block_strides to_strides, const std::byte* from,
                block_strides from_strides, block_shape shape, int element_size) {
  if (to_strides.is_dense(shape) && from_strides.is_dense(shape)) {
    std::memmove(to, from, static_cast<std::size_t>(shape.width * shape.height * element_size));
    return;
  }
  const auto copy = element_size == 1   ? copy_items<std::uint8_t>
                    : element_size == 2 ? copy_items<std::uint16_t>
                    : element_size == 4 ? copy_items<std::uint32_t>
                    : element_size == 8 ? copy_items<std::uint64_t>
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
