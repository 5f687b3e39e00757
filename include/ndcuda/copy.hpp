// Evaluating into new arrays, and moving data between spaces.
#pragma once

#include "ndcuda/ndarray.hpp"

namespace ndcuda {

/// Writes `source` into the elements of `destination`, broadcasting and converting.
///
/// Any two spaces and layouts work. The destination keeps its shape and storage. A copy between the
/// CPU and the GPU has finished with the CPU's side when it returns.
template <detail::stored A, detail::argument E>
void copy(A&& destination, const E& source) {
  detail::copy_into(destination, source);
}

/// A new row-major array in `Space` with the values of `source`, wherever that is.
template <detail::memory_space Space, operand E>
auto to(const E& source) {
  auto result = ndarray<typename E::value_type, E::rank, Space>::from_shape(source.shape());
  detail::copy_into(result, source);
  return result;
}

template <operand E>
auto to_device(const E& source) {
  return to<space::device>(source);
}

template <operand E>
auto to_host(const E& source) {
  return to<space::host>(source);
}

/// Computes `value` now, into a new row-major array in `Space`.
template <detail::memory_space Space, operand E>
auto eval(const E& value) {
  detail::check_same_processor<Space, typename E::space_type>();
  return to<Space>(value);
}

/// Computes `value` now, into a new row-major array in its own space; on the device if it has none.
template <operand E>
auto eval(const E& value) {
  return eval<detail::home_space<typename E::space_type>>(value);
}

}  // namespace ndcuda
