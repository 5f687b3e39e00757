// Choosing elements by arrays of indices.
//
// A negative index counts from the end. One that is out of range touches no other memory: it reads
// the first element, or writes nothing. `index_error` then comes from the statement on the CPU, and
// from the next wait on the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "ndcuda/assign.hpp"
#include "ndcuda/detail/index_lists.hpp"
#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/filter.hpp"

namespace ndcuda {
namespace detail {

template <argument I>
index_choice choice(indexer call, const I& indices, std::optional<std::int64_t> axis) {
  static_assert(
      whole_number<value_of<I>>,
      "indices must be integers: use nd::cast, or nd::filter or nd::masked_view with a mask");
  using wide = choose_t<is_same<kernel_t<value_of<I>>, u64>, u64, i64>;
  return {call, node_as<wide>(indices), axis};
}

/// The indices stand for one axis, for each line's own along an axis, or for all of the axes.
enum class choosing : std::uint8_t { across, along, flat };

template <choosing How, class E, class I>
constexpr std::size_t rank_of_chosen() {
  static_assert(How != choosing::across || rank_of<E> > 0, "a rank-0 operand has no axis to index");
  static_assert(
      How != choosing::along || ranks_may_match(rank_of<E>, rank_of<I>),
      "the indices need as many axes as the operand: use nd::keep_dims or nd::expand_dims");
  if (How == choosing::across) return rank_plus(rank_minus(rank_of<E>, 1), rank_of<I>);
  return How == choosing::along ? greatest(rank_of<E>, rank_of<I>) : rank_of<I>;
}

template <choosing How, class E, class Given>
auto taken(indexer call, const E& source, const Given& given,
           std::optional<std::int64_t> axis = std::nullopt) {
  const auto& indices = as_indices<space_of<E>>(given);
  using I = decltype(indices);
  return expr_like<E, rank_of_chosen<How, E, I>(), I>(
      taken_node(access::node(source), choice(call, indices, axis)));
}

template <choosing How, class A, class Given, class V>
void scatter_into(indexer call, A&& destination, const Given& given, const V& values,
                  std::optional<std::int64_t> axis = std::nullopt) {
  const auto& indices = as_indices<space_of<A>>(given);
  using I = decltype(indices);
  constexpr std::size_t rank = rank_of_chosen<How, A, I>();
  check_not_temporary<A>();
  check_same_processor<space_of<A>, space_of<I>, space_of<V>>();
  static_assert(is_writable<A>,
                "the destination is read-only: it is a const array, a view of one, or a broadcast");
  static_assert(rank_may_fit(rank, max_rank), "the chosen elements may have at most 16 axes");
  static_assert(rank_may_fit(rank_of<V>, rank),
                "the values have more axes than the chosen elements");
  const array_ref first = access::ref(access::view(destination));
  scatter(first, erase_view(destination).place, choice(call, indices, axis),
          node_as<value_of<A>>(values),
          kind_of<joint_space<space_of<A>, space_of<I>, space_of<V>>>);
}

}  // namespace detail

/// The elements at some indices along an axis, which the axes of `indices` replace. Here and below,
/// they are an operand, an integer or any range of integers.
template <operand E, detail::index_argument I>
auto take(const E& source, const I& indices, detail::integer axis) {
  using namespace detail;
  return taken<choosing::across>(indexer::take, source, indices, axis.value);
}

/// With no axis, the indices are row-major positions, and the result has their shape.
template <operand E, detail::index_argument I>
auto take(const E& source, const I& indices) {
  using namespace detail;
  return taken<choosing::flat>(indexer::take, source, indices);
}

/// The same with the indices in braces: `take(a, {0, 2})`.
template <operand E, std::size_t K>
auto take(const E& source, const detail::braced<K>& indices, detail::integer axis) {
  return ndcuda::take(source, detail::to_extents(indices), axis);
}

template <operand E, std::size_t K>
auto take(const E& source, const detail::braced<K>& indices) {
  return ndcuda::take(source, detail::to_extents(indices));
}

/// Each line along `axis` has indices of its own, as `argsort` gives them. The other axes
/// broadcast.
template <operand E, detail::index_argument I>
auto take_along_axis(const E& source, const I& indices, detail::integer axis) {
  using namespace detail;
  return taken<choosing::along>(indexer::take_along_axis, source, indices, axis.value);
}

/// Writes `values`, broadcast, to the elements that `take` would read. Where indices repeat, any
/// one of their values stays.
template <detail::array_or_view A, detail::index_argument I, detail::argument V>
void put(A&& destination, const I& indices, const V& values, detail::integer axis) {
  detail::scatter_into<detail::choosing::across>(detail::indexer::put, std::forward<A>(destination),
                                                 indices, values, axis.value);
}

/// With no axis, the indices are row-major positions.
template <detail::array_or_view A, detail::index_argument I, detail::argument V>
void put(A&& destination, const I& indices, const V& values) {
  detail::scatter_into<detail::choosing::flat>(detail::indexer::put, std::forward<A>(destination),
                                               indices, values);
}

/// The same with the indices in braces.
template <detail::array_or_view A, std::size_t K, detail::argument V>
void put(A&& destination, const detail::braced<K>& indices, const V& values, detail::integer axis) {
  ndcuda::put(std::forward<A>(destination), detail::to_extents(indices), values, axis);
}

template <detail::array_or_view A, std::size_t K, detail::argument V>
void put(A&& destination, const detail::braced<K>& indices, const V& values) {
  ndcuda::put(std::forward<A>(destination), detail::to_extents(indices), values);
}

/// As `put`, to the elements that `take_along_axis` would read.
template <detail::array_or_view A, detail::index_argument I, detail::argument V>
void put_along_axis(A&& destination, const I& indices, const V& values, detail::integer axis) {
  detail::scatter_into<detail::choosing::along>(
      detail::indexer::put_along_axis, std::forward<A>(destination), indices, values, axis.value);
}

/// As `put`, but every value is converted to the destination's type and added. The GPU adds them in
/// no fixed order, so the last bits of floating sums may vary from run to run.
template <detail::array_or_view A, detail::index_argument I, detail::argument V>
void scatter_add(A&& destination, const I& indices, const V& values, detail::integer axis) {
  detail::scatter_into<detail::choosing::across>(
      detail::indexer::scatter_add, std::forward<A>(destination), indices, values, axis.value);
}

/// With no axis, the indices are row-major positions.
template <detail::array_or_view A, detail::index_argument I, detail::argument V>
void scatter_add(A&& destination, const I& indices, const V& values) {
  detail::scatter_into<detail::choosing::flat>(detail::indexer::scatter_add,
                                               std::forward<A>(destination), indices, values);
}

/// The same with the indices in braces.
template <detail::array_or_view A, std::size_t K, detail::argument V>
void scatter_add(A&& destination, const detail::braced<K>& indices, const V& values,
                 detail::integer axis) {
  ndcuda::scatter_add(std::forward<A>(destination), detail::to_extents(indices), values, axis);
}

template <detail::array_or_view A, std::size_t K, detail::argument V>
void scatter_add(A&& destination, const detail::braced<K>& indices, const V& values) {
  ndcuda::scatter_add(std::forward<A>(destination), detail::to_extents(indices), values);
}

}  // namespace ndcuda
