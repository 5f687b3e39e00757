// Views: strided windows on storage that they share.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/operand_base.hpp"
#include "ndcuda/expr.hpp"

namespace ndcuda {

/// A window on an array's storage, which it keeps alive. `const T` makes it read-only; as with
/// `std::span`, a const view of non-const elements can still write.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD ndview : public detail::bases::operand_base<ndview<T, N, Space>> {
  static_assert(detail::check_parameters<std::remove_const_t<T>, N, Space>());

  template <class A>
  static constexpr bool converts_from =
      operand_of<A, std::remove_const_t<T>> && detail::ranks_may_match(detail::rank_of<A>, N) &&
      detail::space_converts_to<detail::space_of<A>, Space> &&
      (std::is_const_v<T> || detail::is_writable<std::remove_reference_t<A>>);

 public:
  /// A view of nothing, for `rebind` to set later.
  ndview() = default;
  ndview(const ndview&) = default;
  ~ndview() { detail::note_destruction(&owner_); }

  /// Views a whole array or view. `T` may gain const, managed may become device, and pinned host.
  /// A run-time rank that is not N throws `shape_error`.
  template <detail::stored A>
    requires(!std::same_as<std::remove_cvref_t<A>, ndview> && converts_from<A>)
  ndview(A&& array)  // NOLINT(bugprone-forwarding-reference-overload)
      : owner_(detail::access::owner(array)),
        data_(detail::access::first_element(array)),
        shape_(detail::at_rank<N>("view", array.shape())),
        strides_(array.strides()) {}

  /// Writes through, broadcasting. A scalar fills.
  template <detail::argument E>
    requires(!std::same_as<E, ndview>)
  const ndview& operator=(const E& value) const {  // NOLINT(misc-unconventional-assign-operator)
    detail::write_through(*this, value);
    return *this;
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  const ndview& operator=(const ndview& value) const&& {
    detail::write_through(*this, value);
    return *this;
  }

  // With this, std::swap and vector::erase would overwrite elements.
  ndview& operator=(const ndview&) const& = delete;  // use nd::copy(v, w) or v.rebind(w)

  /// Makes this a view of other elements. Nothing is written.
  void rebind(ndview other) noexcept { swap(*this, other); }

  /// Exchanges what the two view. Nothing is written.
  friend void swap(ndview& a, ndview& b) noexcept {
    detail::note_rebinding(detail::access::binding_of(a));
    detail::note_rebinding(detail::access::binding_of(b));
    detail::access::exchange(a, b);
  }

  /// Gives this view another shape, with at most one -1, over the same elements in row-major order.
  /// Throws `shape_error` if strides cannot express that.
  ndview& reshape(const detail::integer_list<N>& shape) & {
    extents<N> wanted = shape.values;
    detail::resolve_reshape(shape_, wanted);
    rebind(detail::access::make_view<ndview>(owner_, data_,
                                             detail::reshaped(detail::layout_of(*this), wanted)));
    return *this;
  }

  /// The extent of each axis.
  const extents<N>& shape() const noexcept { return shape_; }
  using detail::bases::operand_base<ndview>::shape;
  /// In elements.
  const extents<N>& strides() const noexcept { return strides_; }

  /// The element at index (0, ..., 0). This never waits for the GPU.
  T* data() const noexcept { return data_; }

 private:
  friend struct detail::access;

  detail::storage_ptr owner_;
  T* data_ = nullptr;
  extents<N> shape_;
  extents<N> strides_;
};

template <detail::stored A>
ndview(A&& array) -> ndview<std::remove_pointer_t<decltype(array.data())>, detail::rank_of<A>,
                            detail::space_of<A>>;

/// A view of device or managed memory.
template <class T, std::size_t N = dynamic_rank>
using device_view = ndview<T, N, space::device>;
/// A view of host or pinned memory.
template <class T, std::size_t N = dynamic_rank>
using host_view = ndview<T, N, space::host>;
/// A view of pinned memory.
template <class T, std::size_t N = dynamic_rank>
using pinned_view = ndview<T, N, space::pinned>;
/// A view of managed memory.
template <class T, std::size_t N = dynamic_rank>
using managed_view = ndview<T, N, space::managed>;

}  // namespace ndcuda
