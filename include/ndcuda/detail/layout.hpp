// Shapes and strides of run-time rank, and the slicing operations on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace ndcuda {

/// How a new array lays out its elements.
enum class order : std::uint8_t {
  row_major,     ///< The last axis is contiguous.
  column_major,  ///< The first axis is contiguous.
  pitched,       ///< Row-major, with each row padded to start on a 512-byte boundary.
};

namespace detail {

inline constexpr int max_rank = 16;

using int_span = std::span<const std::int64_t>;

/// Maps an index to `offset + sum(index[i] * strides[i])`, in elements.
struct layout {
  int rank = 0;
  std::int64_t offset = 0;
  // Only the first `rank` entries mean anything. Clearing the rest would slow small statements.
  std::int64_t shape[max_rank];
  std::int64_t strides[max_rank];

  layout() {}  // NOLINT(modernize-use-equals-default): `= default` would let `layout{}` clear them
  layout(int_span extents, int_span steps) {
    for (std::size_t axis = 0; axis < extents.size(); ++axis) append(extents[axis], steps[axis]);
  }

  void append(std::int64_t extent, std::int64_t stride) {
    shape[rank] = extent;
    strides[rank++] = stride;
  }
  int_span extents() const { return {shape, static_cast<std::size_t>(rank)}; }
  int_span steps() const { return {strides, static_cast<std::size_t>(rank)}; }
};

/// The product of extents that `check_shape` has accepted.
inline std::int64_t element_count(int_span shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

// These stand in for <algorithm>, which takes longer to parse than the arrays' own headers.

template <class T, class... More>
constexpr T greatest(T value, More... more) {
  ((value = value < more ? more : value), ...);
  return value;
}

template <class T>
constexpr T least(T a, T b) {
  return b < a ? b : a;
}

/// Throws unless the extents are non-negative and their product fits 64 bits.
void check_shape(const char* operation, int_span shape);

/// Counts a negative axis from the end, and throws if it is out of range.
int checked_axis(const char* operation, std::int64_t axis, int_span shape);

/// Throws unless every index is within its extent.
void check_index(int_span index, int_span shape);

layout dense_layout(int_span shape, order kind = order::row_major, int item_size = 1);
bool is_contiguous(const layout& from, order kind);

struct slice_item {
  enum class kind : std::uint8_t { index, range, new_axis, ellipsis };
  kind what = kind::range;
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};

/// The number of axes that the slices name. Throws if they do not fit the rank.
int checked_slice_count(const layout& from, std::span<const slice_item> items);

layout sliced(const layout& from, std::span<const slice_item> items);
layout transposed(const layout& from);
layout permuted(const layout& from, int_span axes);
layout with_axes_swapped(const layout& from, std::int64_t first, std::int64_t second);
layout with_axis_moved(const layout& from, std::int64_t source, std::int64_t destination);
layout flipped(const layout& from, int_span axes);
layout broadcast_to(const layout& from, int_span shape);
layout windows_of(const layout& from, int_span window, int_span axes);
layout squeezed(const layout& from, int_span axes);
layout expanded(const layout& from, std::int64_t axis);
layout diagonal_of(const layout& from, std::int64_t offset, std::int64_t first,
                   std::int64_t second);

/// Checks that `wanted` has as many elements as `from`, and fills in its one -1 if it has one.
void resolve_reshape(int_span from, std::span<std::int64_t> wanted);

/// The same elements in row-major order under another shape, if strides can express that.
std::optional<layout> try_reshape(const layout& from, int_span shape);

/// As `try_reshape`, but throws where that gives nothing.
layout reshaped(const layout& from, int_span shape);

}  // namespace detail
}  // namespace ndcuda
