// Evaluating into new arrays, and moving data between spaces.
#pragma once

#include "ndcuda/ndarray.hpp"

namespace ndcuda {
namespace detail {

/// As `copy_into`, but also between two GPUs.
template <stored A, argument E>
void copy_anywhere(A& destination, const E& source) {
  if constexpr (gpu_space<space_of<A>> && gpu_space<space_of<E>>) {
    copy_on_gpus(assignment_into(destination, source),
                 kind_of<joint_space<space_of<A>, space_of<E>>>);
  } else {
    copy_into(destination, source);
  }
}

}  // namespace detail

/// Writes `source` into the elements of `destination`, broadcasting and converting.
///
/// Any two spaces, GPUs and layouts work. The destination keeps its shape and storage. A copy
/// between the CPU and the GPU has finished with the CPU's side when it returns.
template <detail::array_or_view A, detail::argument E>
void copy(A&& destination, const E& source) {
  using namespace detail;
  check_not_temporary<A>();
  if constexpr (!is_indirect<std::remove_cvref_t<A>>) {
    copy_anywhere(destination, source);
  } else if (access::placement_of(destination).is_plain()) {
    copy_anywhere(access::view(destination), source);
  } else if constexpr (same_side<space_of<A>, space_of<E>>) {
    write_through(destination, source);
  } else {  // a transfer needs an address
    auto moved = ndarray<value_of<E>, rank_of<E>, space_of<A>>::from_shape(source.shape());
    copy_anywhere(moved, source);
    write_through(destination, moved);
  }
}

/// As `copy` between a pinned array or view and the GPU, but only queued on the current stream.
///
/// Later use of either side through ndcuda, on any stream or the CPU, waits for the copy.
template <detail::stored A, operand E>
void copy_async(A&& destination, const E& source) {
  detail::check_not_temporary<A>();
  using to_space = detail::space_of<A>;
  using from_space = detail::space_of<E>;
  constexpr bool is_upload =
      detail::gpu_space<to_space> && detail::stored<E> && std::same_as<from_space, space::pinned>;
  constexpr bool is_download =
      std::same_as<to_space, space::pinned> && !detail::cpu_space<from_space>;
  static_assert(is_upload || is_download,
                "copy_async goes between the GPU and a pinned array or view: use nd::copy, or "
                "nd::to<nd::space::pinned> first");
  if constexpr (is_upload) {
    detail::transfer_async(detail::assignment_into(destination, source),
                           detail::access::ref(source), true);
  } else if constexpr (is_download) {
    detail::transfer_async(detail::assignment_into(destination, source),
                           detail::access::ref(destination), false);
  }
}

/// A new row-major array in `Space` with the values of `source`, wherever that is.
template <detail::memory_space Space, operand E>
auto to(const E& source) {
  auto result =
      detail::access::for_result<ndarray<typename E::value_type, E::rank, Space>>(source.shape());
  detail::copy_anywhere(result, source);
  return result;
}

/// `to<space::device>(source)`.
template <operand E>
auto to_device(const E& source) {
  return to<space::device>(source);
}

/// `to<space::host>(source)`.
template <operand E>
auto to_host(const E& source) {
  return to<space::host>(source);
}

namespace native {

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

}  // namespace native

}  // namespace ndcuda
