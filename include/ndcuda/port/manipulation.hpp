// The functions on shapes and positions whose signatures or timing differ in xtensor.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ndcuda/convolve.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/joining.hpp"
#include "ndcuda/port/evaluation.hpp"

namespace ndcuda::port::common {

/// Either way, the axes are checked.
namespace check_policy {
struct none {};
struct full {};
}  // namespace check_policy

template <operand E, class Policy>
  requires detail::is_one_of<Policy, check_policy::none, check_policy::full>
auto transpose(E&& source, const detail::number_list& axes, Policy) {
  return ndcuda::transpose(source, axes.values);
}

template <operand E, class Policy>
  requires detail::is_one_of<Policy, check_policy::none, check_policy::full>
auto squeeze(E&& source, const detail::integer_list<dynamic_rank>& axes, Policy) {
  return ndcuda::squeeze(source, axes.values);
}

#define NDCUDA_LINE(function)                                                         \
  template <operand E, detail::index_slice I>                                         \
  auto function(E&& matrix, const I& index) {                                         \
    if (matrix.dimension() != 2) {                                                    \
      throw std::invalid_argument(#function ": it takes a matrix, but the rank is " + \
                                  std::to_string(matrix.dimension()));                \
    }                                                                                 \
    return ndcuda::function(matrix, index);                                           \
  }

/// These throw xtensor's kind of exception.
NDCUDA_LINE(row)
NDCUDA_LINE(col)
#undef NDCUDA_LINE

template <std::size_t Axis, class... E>
auto concatenate(const std::tuple<E...>& parts) {
  return ndcuda::concatenate(parts, Axis);
}

/// From here on, each gives an array, as in xtensor.
template <operand E>
auto empty_like(const E& model) {
  return temporary_type_t<E>::from_shape(model.shape());
}

template <operand E, detail::scalar S>
auto full_like(const E& model, S value) {
  return temporary_type_t<E>(model.shape(), value);
}

template <operand E>
auto zeros_like(const E& model) {
  return common::full_like(model, 0);
}

template <operand E>
auto ones_like(const E& model) {
  return common::full_like(model, 1);
}

template <operand E, detail::whole_number... Axis>
auto roll(const E& source, detail::integer shift, Axis... axis) {
  return detail::at_once_like<E>(ndcuda::roll(source, shift, axis...));
}

template <operand E, detail::scalar S = int>
auto pad(const E& source, const detail::pad_widths& widths, pad_mode mode = pad_mode::constant,
         S value = 0) {
  return detail::at_once_like<E>(ndcuda::pad(source, widths, mode, value));
}

template <operand E, detail::integer_range R>
auto tile(const E& source, const R& counts) {
  return detail::at_once_like<E>(ndcuda::tile(source, counts));
}

template <operand E, std::size_t K>
auto tile(const E& source, const detail::braced<K>& counts) {
  return common::tile(source, detail::to_extents(counts));
}

/// A bare count repeats the first axis.
template <operand E, detail::whole_number I>
auto tile(const E& source, I count) {
  detail::checked_axis("tile", 0, source.shape());
  auto counts = source.shape();
  for (std::int64_t& each : counts) each = 1;
  *counts.begin() = detail::integer(count).value;
  return common::tile(source, counts);
}

/// It keeps the element type, so differences of unsigned integers wrap.
template <operand E>
auto diff(const E& source, detail::integer order = 1, detail::integer axis = -1) {
  return detail::at_once_like<E>(cast<detail::value_of<E>>(ndcuda::diff(source, order, axis)));
}

/// Of two vectors, either may be the longer.
template <operand E, operand W, class Mode = convolve_mode::full>
auto convolve(const E& source, const W& window, Mode mode = {}) {
  using result = detail::container_for<decltype(ndcuda::convolve(source, window, mode))>;
  if constexpr (detail::ranks_may_match(E::rank, 1) && detail::ranks_may_match(W::rank, 1)) {
    if (source.dimension() == 1 && window.dimension() == 1 && source.size() < window.size()) {
      return result(ndcuda::convolve(window, source, mode));
    }
  }
  return result(ndcuda::convolve(source, window, mode));
}

}  // namespace ndcuda::port::common
