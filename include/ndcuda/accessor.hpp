// Element access for the CPU's innermost loops.
#pragma once

#include <cstddef>
#include <type_traits>

#include "ndcuda/kernel_view.hpp"
#include "ndcuda/ndview.hpp"

namespace ndcuda {

/// The elements of a host, pinned or managed array or view, with no check at each access, so that
/// loops vectorise. A run-time rank must be named, as in `accessor<2>(a)`, and is checked.
///
/// It waits for the GPU now and never again, so take another after a statement on the array.
/// It keeps nothing alive.
template <std::size_t N = dynamic_rank, detail::stored A>
auto accessor(A&& array) {
  using namespace detail;
  constexpr std::size_t rank = least(N, rank_of<A>) == dynamic_rank ? 0 : least(N, rank_of<A>);
  static_assert(least(N, rank_of<A>) != dynamic_rank && ranks_may_match(N, rank_of<A>),
                "an accessor has a fixed rank, which is the array's: write nd::accessor<2>(a)");
  static_assert(std::is_lvalue_reference_v<A> || is_view<std::remove_cvref_t<A>>,
                "the accessor would outlive this temporary array: name it first");
  check_cpu_reachable<space_of<A>>();
  check_rank("accessor", array.shape(), rank);
  if constexpr (rank == 0) check_has_storage("accessor", access::owner(array));
  wait_for_cpu(access::ref(array), is_writable<A> ? use::write : use::read);

  i64 shape[rank + 1] = {};
  i64 strides[rank + 1] = {};
  for (std::size_t axis = 0; axis != rank; ++axis) {
    shape[axis] = array.shape()[axis];
    strides[axis] = array.strides()[axis];
  }
  return kernel_view<viewed_t<A>, rank>(array.data(), shape, strides);
}

}  // namespace ndcuda
