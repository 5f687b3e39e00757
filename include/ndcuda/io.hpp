// Printing.
#pragma once

#include <ostream>

#include "ndcuda/detail/handles.hpp"

namespace ndcuda {
namespace detail {

/// Computes the value on the processor that `where` belongs to. It is null if it has no elements.
std::ostream& print(std::ostream& out, const node_ptr& value, dtype type, memory_kind where);

}  // namespace detail

/// Prints as NumPy's `print` does with its default options, whatever the stream's precision.
///
/// Of more than 1000 elements, only the first and last three along each axis are shown, and only
/// those are computed and fetched. A program that includes port.hpp prints as xtensor does.
template <operand E>
std::ostream& operator<<(std::ostream& out, const E& value) {
  using where = typename E::space_type;
  constexpr auto kind =
      detail::gpu_space<where> ? detail::kind_of<where> : detail::memory_kind::host;
  return detail::print(out, value.size() == 0 ? nullptr : detail::access::node(value),
                       detail::dtype_of<typename E::value_type>, kind);
}

}  // namespace ndcuda
