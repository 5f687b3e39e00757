// Indices and counts that are given in a range, as operands.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ndcuda/copy.hpp"
#include "ndcuda/detail/indexed.hpp"

namespace ndcuda::detail {

/// What can name elements: an integer, or an operand or a range of them.
template <class I>
concept index_argument = argument<I> || integer_range<I>;

/// Up to this many numbers become a formula, which needs no transfer, but a kernel for each length.
/// So the limit is lower where the length can vary.
inline constexpr std::size_t longest_fixed_formula = 64;
inline constexpr std::size_t longest_formula = 8;

/// An int64 vector of the numbers, for use beside operands in `Space`.
template <class Space, integer_range R>
auto index_vector(const R& numbers) {
  if constexpr (length_of<R> <= longest_fixed_formula) {
    return access::make_expr<when_used<expr<std::int64_t, 1, space::any>, R>>(
        listed_node(to_extents(numbers)));
  } else {
    using vector = expr<std::int64_t, 1, home_space<Space>>;
    const std::size_t count = length(numbers);
    auto staged = when_used<host_ndarray<std::int64_t, 1>, R>::from_shape({count});
    copy_integers(numbers, staged.data(), count);
    if (count > longest_formula) return vector(to<home_space<Space>>(staged));
    return access::make_expr<vector>(listed_node({staged.data(), count}));
  }
}

/// The argument itself, unless it is a range.
template <class Space, index_argument I>
decltype(auto) as_indices(const I& indices) {
  if constexpr (argument<I>) {
    return indices;
  } else {
    return index_vector<Space>(indices);
  }
}

}  // namespace ndcuda::detail
