// Integers of any type, and ranges of them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "ndcuda/rank.hpp"

namespace ndcuda::detail {

struct access;

template <class I>
concept whole_number = std::integral<I> && !std::same_as<I, bool>;

/// Any integer. Unlike `int64_t`, it accepts a `size_t` in braces.
struct integer {
  // An unsigned value too large for int64 stays too large, where a cast would make it negative.
  template <whole_number I>
  constexpr integer(I number)
      : value(std::is_unsigned_v<I> && static_cast<std::int64_t>(number) < 0
                  ? std::numeric_limits<std::int64_t>::max()
                  : static_cast<std::int64_t>(number)) {}

  std::int64_t value;
};

template <class R>
using item_t = std::remove_cvref_t<decltype(*std::begin(std::declval<const R&>()))>;

/// A range that has no shape of its own, as an array of ndcuda or xtensor has.
template <class R>
concept plain_range =
    !requires(const R& range) { range.shape(); } && requires { typename item_t<R>; };

/// What can hold a shape, axes or an index. Text cannot.
template <class R>
concept integer_range = plain_range<R> && whole_number<item_t<R>> && !std::same_as<item_t<R>, char>;

template <integer_range R>
constexpr std::size_t length(const R& numbers) {
  if constexpr (requires { std::size(numbers); }) {
    return static_cast<std::size_t>(std::size(numbers));
  } else {
    std::size_t count = 0;
    for (auto at = numbers.begin(); at != numbers.end(); ++at) ++count;
    return count;
  }
}

template <class R>
constexpr std::size_t fixed_length() {
  if constexpr (std::is_array_v<R>) {
    return std::extent_v<R>;
  } else if constexpr (requires { std::tuple_size<R>::value; }) {
    return std::tuple_size<R>::value;
  } else if constexpr (requires { R::extent + 0; }) {
    return R::extent;  // a span's dynamic_extent is dynamic_rank
  } else {
    return dynamic_rank;
  }
}

/// The length that a range's type fixes, or `dynamic_rank`.
template <class R>
inline constexpr std::size_t length_of = fixed_length<std::remove_cvref_t<R>>();

}  // namespace ndcuda::detail
