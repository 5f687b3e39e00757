// The shape of a launch.
#pragma once

#include <cstdint>
#include <optional>

#include "ndcuda/detail/integer_list.hpp"
#include "ndcuda/stream.hpp"

namespace ndcuda {

/// Sizes in CUDA's order, x first. They are 64-bit, so one that is too large is refused, not cut.
struct launch_dims {
  constexpr launch_dims() = default;

  template <detail::whole_number X, detail::whole_number Y = int, detail::whole_number Z = int>
  constexpr launch_dims(X along_x, Y along_y = 1, Z along_z = 1)
      : x(detail::integer(along_x).value),
        y(detail::integer(along_y).value),
        z(detail::integer(along_z).value) {}

  friend bool operator==(const launch_dims&, const launch_dims&) = default;

  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

namespace detail {

/// Throws for more than three axes.
launch_dims grid_dims(int_span shape);

/// One to three extents, from a number, braces or any range. The last axis is x.
struct grid_shape : launch_dims {
  template <whole_number X>
  grid_shape(X count) : launch_dims(count) {}
  grid_shape(integer rows, integer columns) : launch_dims(columns.value, rows.value) {}
  grid_shape(integer planes, integer rows, integer columns)
      : launch_dims(columns.value, rows.value, planes.value) {}

  template <integer_range R>
  grid_shape(const R& shape) : launch_dims(grid_dims(to_extents(shape))) {
    static_assert(rank_may_fit(length_of<R>, 3),
                  "a grid has three axes at most: cover size(), and use kernel_view::flat");
  }
};

}  // namespace detail

/// How a kernel is launched.
struct launch_config {
  launch_dims grid{};             ///< In blocks. If it is empty, nothing is launched.
  launch_dims block{};            ///< In threads.
  launch_dims cluster{};          ///< In blocks. More than one needs sm_90.
  std::int64_t shared_bytes = 0;  ///< Dynamic shared memory. More than 48 KiB needs no opting in.
  std::optional<ndcuda::stream> stream{};  ///< By default, the stream current at each call.
  bool cooperative = false;                ///< Lets the whole grid synchronise.

  /// Enough blocks for one thread an element. The shape's last axis runs along x.
  static launch_config covering(const detail::grid_shape& shape, const launch_dims& block);

  /// Enough blocks for each to take a `tile` of elements.
  static launch_config covering(const detail::grid_shape& shape, const launch_dims& block,
                                const launch_dims& tile);
};

}  // namespace ndcuda
