// Shapes, strides and axis lists as function arguments.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace ndcuda::detail {

template <std::size_t N>
using extents = std::array<std::int64_t, N>;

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

/// N integers, from braces or a `std::array`, where N is already known.
template <std::size_t N>
struct integer_list {
  template <whole_number... I>
  integer_list(I... numbers) {
    static_assert(sizeof...(I) == N, "the list needs one entry for each axis");
    if constexpr (sizeof...(I) == N) values = {integer(numbers).value...};
  }

  template <whole_number I>
  integer_list(const std::array<I, N>& numbers) {
    auto next = values.begin();
    for (const I number : numbers) *next++ = integer(number).value;
  }

  extents<N> values{};
};

/// Braces whose length is to be deduced.
template <std::size_t N>
using braced = integer[N];

template <std::size_t N>
extents<N> to_extents(const braced<N>& numbers) {
  extents<N> values{};
  for (std::size_t i = 0; i != N; ++i) values[i] = numbers[i].value;
  return values;
}

}  // namespace ndcuda::detail
