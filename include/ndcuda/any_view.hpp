// Views whose type, rank and place are known only at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/any_array.hpp"
#include "ndcuda/dtype.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/ndview.hpp"

namespace ndcuda {

/// A space as a run-time value: `memory_kind::device`, `host`, `pinned` or `managed`.
using detail::memory_kind;

namespace detail {
template <std::size_t... N>
struct rank_list {};
struct any_view_access;
}  // namespace detail

/// The ranks that `any_view::visit` is to accept.
template <std::size_t First, std::size_t... More>
inline constexpr detail::rank_list<First, More...> ranks;

/// A strided view of any array, which it keeps alive. Assigning to one rebinds it.
class any_view {
 public:
  /// A view of nothing, which converts to nothing.
  any_view() = default;
  any_view(const any_view&) = default;
  ~any_view() { detail::note_destruction(&array_.owner); }

  any_view& operator=(const any_view& other) noexcept {
    detail::note_rebinding(array_.as_binding());
    array_ = other.array_;
    return *this;
  }

  /// Const elements make it read-only.
  template <detail::stored A>
  any_view(A&& array)  // NOLINT(bugprone-forwarding-reference-overload)
      : array_{detail::access::owner(array),
               detail::access::ref(array).data,
               detail::layout_of(array),
               dtype_of<detail::value_of<A>>,
               detail::kind_of<detail::space_of<A>>,
               !detail::is_writable<std::remove_reference_t<A>>} {}

  /// The element at index (0, ..., 0). These never wait for the GPU.
  const void* data() const noexcept { return array_.data; }
  /// The same, but throws `interop_error` if the elements are read-only.
  void* writable_data() const {
    detail::check_writable("writable_data", array_);
    return array_.data;
  }

  /// The extent of each axis, or of one. A negative axis counts from the end.
  std::span<const std::int64_t> shape() const noexcept { return array_.elements.extents(); }
  std::int64_t shape(detail::integer axis) const {
    return array_.elements.shape[detail::checked_axis("shape", axis.value, shape())];
  }
  /// In elements.
  std::span<const std::int64_t> strides() const noexcept { return array_.elements.steps(); }
  /// The number of axes.
  std::size_t dimension() const noexcept { return shape().size(); }
  /// The number of elements.
  std::int64_t size() const noexcept { return array_.owner ? detail::element_count(shape()) : 0; }
  /// Whether the elements are packed in that order.
  bool is_contiguous(order kind = order::row_major) const {
    return detail::is_contiguous(array_.elements, kind);
  }

  /// The type of the elements.
  ndcuda::dtype dtype() const noexcept { return array_.type; }
  /// The bytes in one element.
  int item_size() const noexcept { return detail::size_of(array_.type); }
  /// Whether the elements are const.
  bool readonly() const noexcept { return array_.is_read_only; }

  /// Where the elements live.
  memory_kind space() const noexcept { return array_.space; }
  /// CUDA's number for the GPU that holds the elements, or -1 for host and pinned memory.
  int device() const noexcept { return detail::gpu_of(array_); }
  /// Whether it is device or managed memory, and so converts to a `device_view`. Otherwise it
  /// converts to a `host_view`.
  bool is_device_accessible() const noexcept { return detail::runs_on_gpu(array_.space); }

  /// Whether `as<T, N, Space>()` would succeed.
  template <class T, std::size_t N = dynamic_rank, class Space = space::device>
  bool is() const noexcept {
    return detail::satisfies(array_, detail::request_for<T, N, Space>);
  }

  /// The typed view. As elsewhere, managed converts to device, pinned to host and `T` to `const T`.
  /// Otherwise this throws `interop_error`, which names what was expected and what is here.
  template <class T, std::size_t N = dynamic_rank, class Space = space::device>
  ndview<T, N, Space> as() const {
    return checked_as<T, N, Space>("as");
  }

  /// Calls `routine` with a `device_view` or `host_view` whose type is among `T...` and whose rank
  /// is among `N...`, and returns its result. No types stands for every type, as const. Where
  /// both `T` and `const T` are listed, read-only elements take `const T`.
  ///
  ///     a.visit<float, double>(nd::ranks<1, 2>, [](auto typed) { typed *= 2; });
  template <class... T, std::size_t... N, class Routine>
  decltype(auto) visit(detail::rank_list<N...> listed, Routine&& routine) const {
    if constexpr (sizeof...(T) == 0) {
      return [&]<class... Every>(detail::type_list<Every...>) -> decltype(auto) {
        return visit<const Every...>(listed, routine);
      }(detail::element_types{});
    } else {
      detail::check_among("visit", array_, std::array{dtype_of<T>...}, std::array{N...});
      return dispatch(detail::type_list<T...>{}, listed, routine);
    }
  }

  /// The same with a view of run-time rank.
  template <class... T, class Routine>
  decltype(auto) visit(Routine&& routine) const {
    return visit<T...>(ranks<dynamic_rank>, routine);
  }

 private:
  friend struct detail::any_view_access;

  template <class T, std::size_t N, class Space>
  ndview<T, N, Space> checked_as(const char* operation) const {
    detail::check_satisfies(operation, array_, detail::request_for<T, N, Space>);
    return detail::access::make_view<ndview<T, N, Space>>(
        array_.owner, static_cast<T*>(array_.data), array_.elements);
  }

  template <class T, class... MoreTypes, std::size_t N, std::size_t... MoreRanks, class Routine>
  decltype(auto) dispatch(detail::type_list<T, MoreTypes...>,
                          [[maybe_unused]] detail::rank_list<N, MoreRanks...> listed,
                          Routine& routine) const {
    if constexpr (sizeof...(MoreTypes) > 0) {
      constexpr bool is_const_later =
          ((std::is_const_v<MoreTypes> && dtype_of<MoreTypes> == dtype_of<T>) || ...);
      if (dtype() != dtype_of<T> || (is_const_later && readonly())) {
        return dispatch(detail::type_list<MoreTypes...>{}, listed, routine);
      }
    }
    if constexpr (sizeof...(MoreRanks) > 0) {
      if (!detail::ranks_may_match(dimension(), N)) {
        return dispatch(detail::type_list<T>{}, detail::rank_list<MoreRanks...>{}, routine);
      }
    }
    if (is_device_accessible()) return routine(checked_as<T, N, space::device>("visit"));
    return routine(checked_as<T, N, space::host>("visit"));
  }

  detail::any_array array_;
};

namespace detail {

struct any_view_access {
  static const any_array& contents(const any_view& view) { return view.array_; }
  static any_view make(any_array array) {
    any_view view;
    view.array_ = std::move(array);
    return view;
  }
};

}  // namespace detail
}  // namespace ndcuda
