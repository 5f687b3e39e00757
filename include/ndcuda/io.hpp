// Printing.
#pragma once

#include <ostream>
#include <string>

#include "ndcuda/detail/handles.hpp"

namespace ndcuda {
namespace detail {

/// The text of a value that has elements, computed on the processor that `where` belongs to.
std::string printed(const node_ptr& value, dtype type, memory_kind where);

}  // namespace detail

/// Prints as NumPy's `print` does with its default options, whatever the stream's precision.
///
/// Of more than 1000 elements, only the first and last three along each axis are shown, and only
/// those are computed and fetched.
template <operand E>
std::ostream& operator<<(std::ostream& out, const E& value) {
  if (value.size() == 0) return out << "[]";
  using where = typename E::space_type;
  constexpr auto kind =
      detail::gpu_space<where> ? detail::kind_of<where> : detail::memory_kind::host;
  return out << detail::printed(detail::access::node(value),
                                detail::dtype_of<typename E::value_type>, kind);
}

}  // namespace ndcuda
