// Sorting and searching. Link ndcuda::sort, and see docs/sort.md.
//
// These run when they are called, and return new row-major arrays in the operand's space. NaNs of
// either sign come after every number, and -0 ties with +0.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ndcuda/copy.hpp"
#include "ndcuda/detail/sorting.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/ndarray.hpp"
#include "ndcuda/operators.hpp"
#include "ndcuda/reductions.hpp"

namespace ndcuda {

/// Which end of the order `topk` takes.
enum class extreme : std::uint8_t { largest, smallest };

/// Where `searchsorted` places a value among equal elements: before them, or after them.
enum class search_side : std::uint8_t { left, right };

/// What `topk` returns. It works with structured bindings.
template <class T, std::size_t N, class Space>
struct topk_result {
  ndarray<T, N, Space> values;              ///< The most extreme comes first.
  ndarray<std::int64_t, N, Space> indices;  ///< Where each value is along the operand's axis.
};

namespace detail {

/// The values, or their indices, sorted along `axis`, or as one vector if there is none.
template <bool GivesIndices, operand E, class... Axis>
auto sorted_along(const char* operation, const E& e, Axis... axis) {
  using space = home_space<space_of<E>>;
  using type = choose_t<GivesIndices, std::int64_t, value_of<E>>;
  const sort_operand input = erased<space>(operation, e);
  const bool is_flat = sizeof...(Axis) == 0 || e.dimension() == 0;
  const extents<1> flat(e.size());
  const int_span shape = is_flat ? int_span(flat) : int_span(e.shape());
  (checked_axis(operation, axis, shape), ...);
  constexpr std::size_t rank = sizeof...(Axis) == 0 || E::rank == 0 ? 1 : E::rank;
  auto result = ndarray<type, rank, space>::from_shape(shape);
  const array_ref output = access::ref(result);
  sort_into(input, is_flat ? sort_axis() : sort_axis(axis...), false,
            GivesIndices ? array_ref{} : output, GivesIndices ? output : array_ref{});
  return result;
}

/// The medians of rows that are sorted along `axis`, which is dropped or left with extent 1.
template <bool KeepsAxis, class T, std::size_t N, class Space>
auto middle_of(const ndarray<T, N, Space>& sorted, std::int64_t axis) {
  constexpr std::size_t rank = KeepsAxis ? N : rank_minus(N, 1);
  using result = ndarray<public_t<floating_t<kernel_t<T>>>, rank, Space>;
  const int along = checked_axis("median", axis, sorted.shape());
  const std::int64_t length = sorted.shape(along);
  layout slice = layout_of(sorted);
  slice.shape[along] = 1;
  const std::int64_t step = slice.strides[along];
  if (!KeepsAxis) slice = squeezed(slice, extents<1>{along});
  if (length == 0)
    return result(full(extents<rank>(slice.extents()), std::numeric_limits<float>::quiet_NaN()));
  const auto at = [&](std::int64_t position) {
    slice.offset = position * step;
    return cast<public_t<folds::fraction_t<kernel_t<T>>>>(
        relayout<rank>(sorted, [&](const layout&) { return slice; }));
  };
  const auto low = at((length - 1) / 2);
  const auto high = at(length / 2);
  const auto last = at(length - 1);
  const auto both = low + high;
  // Halving first would lose a subnormal's last bit, so only a sum that overflows does that.
  return result(where(isnan(last), last, where(isinf(both), low * 0.5 + high * 0.5, both * 0.5)));
}

template <operand S, argument V>
auto positions_in(const S& sorted, const V& values, std::int64_t given_axis, search_side side) {
  check_same_processor<space_of<S>, space_of<V>>();
  using space = home_space<joint_space<space_of<S>, space_of<V>>>;
  using own = value_of<S>;
  using type = decltype(search_value<own, V>());
  const auto& row = as_operand_of<type>(sorted);
  const auto& sought = as_operand_of<type>(values);
  const sort_axis axis = searched_axis(sorted.shape(), sought.shape(), given_axis);
  auto result = ndarray<std::int64_t, rank_of<V>, space>::from_shape(sought.shape());
  search_into(erased<space>("searchsorted", row), erased<space>("searchsorted", sought), axis,
              side == search_side::right, access::ref(result));
  // Integers that the sorted type cannot hold have wrapped, and belong at one end.
  if constexpr (std::is_integral_v<type> && !is_same<kernel_t<own>, kernel_t<value_of<V>>>) {
    const auto& exact = as_operand_of<value_of<V>>(values);
    result = where(
        exact < std::numeric_limits<own>::lowest(), std::int64_t{0},
        where(exact > std::numeric_limits<own>::max(), sorted.shape(axis.value_or(0)), result));
  }
  return result;
}

}  // namespace detail

namespace native {

/// The elements in ascending order along an axis. A rank-0 operand counts as a vector of one.
template <operand E>
[[nodiscard]] auto sort(const E& e, detail::integer axis = -1) {
  return detail::sorted_along<false>("sort", e, axis.value);
}

/// `sort(e, none)` sorts all the elements into one vector.
template <operand E>
[[nodiscard]] auto sort(const E& e, detail::open_bound) {
  return detail::sorted_along<false>("sort", e);
}

/// The `int64_t` indices that sort the elements along an axis. Ties keep their order.
template <operand E>
[[nodiscard]] auto argsort(const E& e, detail::integer axis = -1) {
  return detail::sorted_along<true>("argsort", e, axis.value);
}

/// `argsort(e, none)` gives the row-major positions that sort all the elements.
template <operand E>
[[nodiscard]] auto argsort(const E& e, detail::open_bound) {
  return detail::sorted_along<true>("argsort", e);
}

}  // namespace native

/// The `k` largest or smallest elements along an axis, in order, and their indices. NaN counts as
/// the largest, and ties go to the lower index. Throws `index_error` if there are fewer than `k`.
template <operand E>
[[nodiscard]] auto topk(const E& e, detail::integer k, detail::integer axis = -1,
                        extreme end = extreme::largest) {
  static_assert(E::rank > 0, "a rank-0 operand has no axis to take from: use nd::flatten");
  using space = detail::home_space<typename E::space_type>;
  const detail::sort_operand input = detail::erased<space>("topk", e);
  auto shape = e.shape();
  shape.begin()[detail::check_topk(shape, k.value, axis.value)] = k.value;
  topk_result<typename E::value_type, E::rank, space> result = {
      decltype(result.values)::from_shape(shape), decltype(result.indices)::from_shape(shape)};
  detail::sort_into(input, axis.value, end == extreme::largest, detail::access::ref(result.values),
                    detail::access::ref(result.indices));
  return result;
}

namespace native {

/// The distinct elements, as a sorted vector. All NaNs count as one value. It waits for the GPU to
/// learn the length, so `capture` refuses it.
template <operand E>
[[nodiscard]] auto unique(const E& e) {
  using space = detail::home_space<typename E::space_type>;
  ndarray<typename E::value_type, 1, space> result;
  detail::find_unique(detail::erased<space>("unique", e), std::nullopt, [&](std::int64_t count) {
    result = decltype(result)::from_shape({count});
    return detail::access::ref(result);
  });
  return result;
}

/// The distinct slices along an axis, in lexicographic order: axis 0 of a matrix gives its distinct
/// rows. It waits, as above.
template <operand E>
[[nodiscard]] auto unique(const E& e, detail::integer axis) {
  static_assert(E::rank > 0, "a rank-0 operand has no axis: use nd::unique(e)");
  using space = detail::home_space<typename E::space_type>;
  ndarray<typename E::value_type, E::rank, space> result;
  detail::find_unique(detail::erased<space>("unique", e), axis.value, [&](std::int64_t count) {
    auto shape = e.shape();
    shape.begin()[detail::checked_axis("unique", axis.value, shape)] = count;
    result = decltype(result)::from_shape(shape);
    return detail::access::ref(result);
  });
  return result;
}

/// The `int64_t` index at which each value would go into `sorted` to keep it sorted.
///
/// A sorted vector takes a scalar, or values of any shape. An operand of higher rank is sorted
/// along `axis`, and its other extents must be those of `values`: each row has its own values.
template <operand S, detail::argument V>
[[nodiscard]] auto searchsorted(const S& sorted, const V& values,
                                search_side side = search_side::left, detail::integer axis = -1) {
  detail::check_sortable<S, V>();
  static_assert(detail::ranks_may_match(S::rank, 1) ||
                    (S::rank > 1 && detail::ranks_may_match(S::rank, detail::rank_of<V>)),
                "the sorted operand must be a vector, or have the rank of the values");
  return detail::positions_in(sorted, values, axis.value, side);
}

/// The middle element along an axis, or the mean of the middle two, with the type of `mean`. A row
/// that is empty or holds a NaN gives NaN. A last argument of `keep_dims` leaves the axis in.
template <operand E, std::same_as<detail::keep_dims_tag>... Options>
[[nodiscard]] auto median(const E& e, detail::integer axis, Options...) {
  static_assert(E::rank > 0, "a rank-0 operand has no axis: use nd::median(e)");
  detail::check_least_rank("median", e.shape(), 1);
  return detail::middle_of<(sizeof...(Options) > 0)>(
      detail::sorted_along<false>("median", e, axis.value), axis.value);
}

/// The median of all the elements, as a rank-0 array.
template <operand E>
[[nodiscard]] auto median(const E& e) {
  return detail::middle_of<false>(detail::sorted_along<false>("median", e), 0);
}

/// The same with every axis left in, with extent 1.
template <operand E>
[[nodiscard]] auto median(const E& e, detail::keep_dims_tag) {
  auto shape = e.shape();
  for (std::int64_t& extent : shape) extent = 1;
  return ndcuda::eval(ndcuda::broadcast(ndcuda::median(e), shape));
}

}  // namespace native

}  // namespace ndcuda
