// Joining, shifting, padding and repeating. Each gives an expression, which fuses like any other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>

#include "ndcuda/copy.hpp"
#include "ndcuda/detail/index_lists.hpp"
#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/detail/pad_widths.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/reductions.hpp"

namespace ndcuda {
namespace detail {

template <class K, class... More>
auto common_value() {
  if constexpr (sizeof...(More) == 0) {
    return K{};
  } else {
    return joined_t<K, decltype(common_value<More...>())>{};
  }
}

template <class Parts>
concept operand_list = requires(const Parts& parts) {
  { *std::begin(parts) } -> operand;
  std::size(parts);
};

using joiner = node_ptr (*)(std::span<const node_ptr>, std::int64_t);

template <std::size_t AddedAxes, class... E>
auto join(joiner make, const std::tuple<E...>& parts, std::int64_t axis) {
  static_assert(sizeof...(E) > 0 && (operand<E> && ...),
                "the parts must be arrays, views or expressions");
  constexpr std::size_t fixed =
      greatest(std::size_t{0}, (rank_of<E> == dynamic_rank ? 0 : rank_of<E>)...);
  constexpr std::size_t rank = greatest(fixed, rank_of<E>...);
  static_assert((ranks_may_match(rank_of<E>, fixed) && ...),
                "the parts must have one rank: use nd::expand_dims or nd::broadcast");
  check_same_processor<space_of<E>...>();
  using type = public_t<decltype(common_value<kernel_t<value_of<E>>...>())>;
  const std::array nodes = std::apply(
      [](const auto&... part) {
        return std::array{node_keeping_sign<type>(sign_checker::join, part)...};
      },
      parts);
  return access::make_expr<expr<type, rank_plus(rank, AddedAxes), joint_space<space_of<E>...>>>(
      make(nodes, axis));
}

template <std::size_t AddedAxes, operand_list Parts>
auto join(joiner make, const Parts& parts, std::int64_t axis) {
  using part_type = decltype(*std::begin(parts));
  const auto nodes = std::make_unique<node_ptr[]>(std::size(parts));
  std::size_t count = 0;
  for (const auto& part : parts) nodes[count++] = access::node(part);
  return expr_like<part_type, rank_plus(rank_of<part_type>, AddedAxes)>(
      make({nodes.get(), count}, axis));
}

void check_difference_order(std::int64_t order);
void check_lone_tile_count(int_span shape);

}  // namespace detail

/// The parts for `concatenate` or `stack`. A `std::tuple` or a container of operands serves too.
template <operand... E>
auto xtuple(const E&... parts) {
  return std::make_tuple(expr<typename E::value_type, E::rank, typename E::space_type>(parts)...);
}

/// Joins parts along one of their axes. Their types combine as in `where`.
template <class Parts>
auto concatenate(const Parts& parts, detail::integer axis = 0) {
  return detail::join<0>(&detail::concatenated_node, parts, axis.value);
}

/// The same for parts of one type in braces. Braces copy arrays, which `xtuple` does not.
template <operand E>
auto concatenate(std::initializer_list<E> parts, detail::integer axis = 0) {
  return detail::join<0>(&detail::concatenated_node, parts, axis.value);
}

/// Joins parts of one shape along a new axis, which becomes axis `axis` of the result.
template <class Parts>
auto stack(const Parts& parts, detail::integer axis = 0) {
  return detail::join<1>(&detail::stacked_node, parts, axis.value);
}

/// The same for parts of one type in braces. Braces copy arrays, which `xtuple` does not.
template <operand E>
auto stack(std::initializer_list<E> parts, detail::integer axis = 0) {
  return detail::join<1>(&detail::stacked_node, parts, axis.value);
}

namespace native {

/// Moves each element `shift` places on along an axis. Those that pass the end come round.
template <operand E>
auto roll(const E& source, detail::integer shift, detail::integer axis) {
  using namespace detail;
  return expr_like<E>(rolled_node(access::node(source), shift.value, axis.value));
}

/// With no axis, they move in row-major order.
template <operand E>
auto roll(const E& source, detail::integer shift) {
  using namespace detail;
  return expr_like<E>(rolled_node(access::node(source), shift.value, std::nullopt));
}

/// Extends the axes: `pad(a, 1)`, `pad(a, {1, 2})` or `pad(a, {{0, 0}, {1, 2}})`. `value` is for
/// `pad_mode::constant`.
template <operand E, detail::scalar S = int>
auto pad(const E& source, const detail::pad_widths& widths, pad_mode mode = pad_mode::constant,
         S value = 0) {
  using namespace detail;
  return expr_like<E>(
      padded_node(access::node(source), widths.pairs(), mode, scalar_node_as<value_of<E>>(value)));
}

/// Repeats the whole operand along each axis. The counts line up with the last axes.
template <operand E, detail::integer_range R>
auto tile(const E& source, const R& counts) {
  using namespace detail;
  return expr_like<E, greatest(E::rank, length_of<R>)>(
      tiled_node(access::node(source), to_extents(counts)));
}

template <operand E, std::size_t K>
auto tile(const E& source, const detail::braced<K>& counts) {
  return ndcuda::tile(source, detail::to_extents(counts));
}

template <operand E, detail::whole_number I>
auto tile(const E& source, I count) {
  static_assert(detail::rank_may_fit(E::rank, 1),
                "NumPy and xtensor tile different axes here: put a count for each axis in braces");
  detail::check_lone_tile_count(source.shape());
  return ndcuda::tile(source, extents<1>(count));
}

}  // namespace native

/// Repeats each element along an axis.
template <operand E, detail::whole_number I>
auto repeat(const E& source, I count, detail::integer axis) {
  using namespace detail;
  return expr_like<E>(repeated_node(access::node(source), integer(count).value, axis.value));
}

/// The same with a count for each index of the axis. It waits for the GPU, to learn their sum.
template <operand E, operand Counts>
auto repeat(const E& source, const Counts& counts, detail::integer axis) {
  using namespace detail;
  static_assert(ranks_may_match(Counts::rank, 1) && whole_number<value_of<Counts>>,
                "the counts must be a vector of integers");
  check_same_processor<space_of<E>, space_of<Counts>>();
  check_rank("repeat", counts.shape(), 1);
  using home = home_space<joint_space<space_of<E>, space_of<Counts>>>;
  const expr<std::int64_t, 1, home> each =
      expr_like<expr<std::int64_t, 1, home>>(node_as<std::int64_t>(counts));
  const auto ends = eval(cumsum(each));
  const std::int64_t least = ends.size() == 0 ? 0 : amin(each).item();
  // A running sum turns negative when it first wraps, whatever it ends as.
  const std::int64_t total =
      ends.size() == 0 ? 0 : where(amin(ends) < 0, highest<i64>, view(ends, -1)).item();
  return access::make_expr<expr<value_of<E>, E::rank, home>>(
      repeated_node(access::node(source), access::node(ends), least, total, axis.value));
}

/// The same with the counts in any range, or in braces.
template <operand E, detail::integer_range Counts>
auto repeat(const E& source, const Counts& counts, detail::integer axis) {
  return ndcuda::repeat(source, detail::index_vector<typename E::space_type>(counts), axis);
}

template <operand E, std::size_t K>
auto repeat(const E& source, const detail::braced<K>& counts, detail::integer axis) {
  return ndcuda::repeat(source, detail::to_extents(counts), axis);
}

/// With no axis, the elements are repeated in row-major order, as a vector.
template <operand E, detail::index_argument Counts>
auto repeat(const E& source, const Counts& counts) {
  return ndcuda::repeat(flatten(expr(source)), counts, 0);
}

template <operand E, std::size_t K>
auto repeat(const E& source, const detail::braced<K>& counts) {
  return ndcuda::repeat(source, detail::to_extents(counts));
}

namespace native {

/// Differences of neighbours along an axis, taken `order` times. For bool, it is whether they
/// differ.
template <operand E>
auto diff(const E& source, detail::integer order = 1, detail::integer axis = -1) {
  using namespace detail;
  static_assert(E::rank > 0, "a rank-0 operand has no neighbours");
  check_least_rank("diff", source.shape(), 1);
  check_difference_order(order.value);
  const int along = checked_axis("diff", axis.value, source.shape());
  constexpr bool is_bool = is_same<value_of<E>, bool>;
  auto result =
      swapaxes(cast<choose_t<is_bool, bool, value_of<decltype(+source)>>>(source), along, 0);
  for (std::int64_t taken = 0; taken < order.value && result.shape(0) > 0; ++taken) {
    const auto later = view(result, range(1, none));
    const auto earlier = view(result, range(none, -1));
    result = elementwise<choose_t<is_bool, ops::not_equal, ops::subtract>>(later, earlier);
  }
  return swapaxes(result, along, 0);
}

}  // namespace native

/// Each vector spread along its own axis of one grid, in order: `auto [y, x] = meshgrid(ys, xs)`.
template <operand... E>
auto meshgrid(const E&... vectors) {
  static_assert((detail::ranks_may_match(E::rank, 1) && ...), "nd::meshgrid takes vectors");
  (detail::check_rank("meshgrid", vectors.shape(), 1), ...);
  const extents<sizeof...(E)> shape = {vectors.shape(0)...};
  std::size_t axis = 0;
  const auto spread = [&](const auto& vector) {
    extents<sizeof...(E)> own;
    own.fill(1);
    own.at(axis) = shape.at(axis);
    ++axis;
    return broadcast(reshape_view(expr(vector), own), shape);
  };
  return std::tuple<decltype(spread(vectors))...>{spread(vectors)...};
}

/// Zeroes what lies above diagonal `k` of the last two axes. A positive `k` is above the main one.
template <operand E>
auto tril(const E& source, detail::integer k = 0) {
  return ndcuda::where(detail::diagonal_numbers("tril", source.shape()) <= k.value, source,
                       typename E::value_type{});
}

/// Zeroes what lies below it.
template <operand E>
auto triu(const E& source, detail::integer k = 0) {
  return ndcuda::where(detail::diagonal_numbers("triu", source.shape()) >= k.value, source,
                       typename E::value_type{});
}

}  // namespace ndcuda
