// Views whose elements need not lie at strides from an address that the CPU knows.
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include "ndcuda/detail/placed_elements.hpp"
#include "ndcuda/ndview.hpp"

namespace ndcuda {

/// A view of elements that indices choose: by `keep`, `drop` or `index_view`, or by an index that
/// is a rank-0 array or expression, such as a loop's `k`. It is read, written and sliced as an
/// `ndview` is, but has no `data()` or `strides()`.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD indirect_view
    : public detail::bases::operand_base<indirect_view<T, N, Space>> {
 public:
  indirect_view(const indirect_view&) = default;
  ~indirect_view() = default;

  /// Writes through, broadcasting. A scalar fills. Where indices repeat, any one value stays.
  template <detail::argument E>
    requires(!std::same_as<E, indirect_view>)
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  const indirect_view& operator=(const E& value) const {
    detail::write_through(*this, value);
    return *this;
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  const indirect_view& operator=(const indirect_view& value) const&& {
    detail::write_through(*this, value);
    return *this;
  }

  // With this, std::swap and vector::erase would overwrite elements.
  indirect_view& operator=(const indirect_view&) const& = delete;  // use nd::copy(v, w)

  /// The extent of each axis.
  const extents<N>& shape() const noexcept { return first_.shape(); }
  using detail::bases::operand_base<indirect_view>::shape;

 private:
  friend struct detail::access;
  friend class reshaped_view<T, N, Space>;

  indirect_view() = default;
  indirect_view(const ndview<T, N, Space>& first, detail::placement place)
      : first_(first), place_(std::move(place)) {}

  ndview<T, N, Space> first_;  // what it would view with no placement
  detail::placement place_;
};

/// What `reshape_view` and `flatten` give. Where strides can express the new shape, it also serves
/// as an `ndview`, and converts to one. Elsewhere, whatever needs those throws `shape_error`.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD reshaped_view : public indirect_view<T, N, Space> {
  using base = indirect_view<T, N, Space>;

 public:
  static constexpr auto kind_of_handle = detail::handle_kind::reshaped;

  /// A view of nothing, for `rebind` to set later.
  reshaped_view() = default;
  reshaped_view(const reshaped_view&) = default;
  ~reshaped_view() = default;

  template <detail::argument E>
    requires(!std::same_as<E, reshaped_view>)
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  const reshaped_view& operator=(const E& value) const {
    detail::write_through(*this, value);
    return *this;
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  const reshaped_view& operator=(const reshaped_view& value) const&& {
    detail::write_through(*this, value);
    return *this;
  }

  reshaped_view& operator=(const reshaped_view&) const& = delete;  // use nd::copy(v, w)

  reshaped_view& derived_cast() & noexcept { return *this; }
  const reshaped_view& derived_cast() const& noexcept { return *this; }
  reshaped_view derived_cast() && { return *this; }

  /// Whether strides express it.
  bool has_strides() const noexcept { return detail::has_strides(*this); }

  /// These are as for `ndview`. Only `is_contiguous` and `layout` work without strides.
  T* data() const { return strided(*this).data(); }
  const extents<N>& strides() const { return strided(*this).strides(); }
  static constexpr std::size_t data_offset() noexcept { return 0; }
  bool is_contiguous(order kind = order::row_major) const {
    return has_strides() && this->first_.is_contiguous(kind);
  }
  detail::layout_type layout() const {
    return has_strides() ? this->first_.layout() : detail::layout_type::dynamic;
  }
  void rebind(const ndview<T, N, Space>& other) { strided(*this).rebind(other); }
  // NOLINTNEXTLINE(performance-noexcept-swap)
  friend void swap(reshaped_view& a, reshaped_view& b) { swap(strided(a), strided(b)); }
  friend void swap(reshaped_view& a, ndview<T, N, Space>& b) { swap(strided(a), b); }
  friend void swap(ndview<T, N, Space>& a, reshaped_view& b) { swap(a, strided(b)); }

 private:
  friend struct detail::access;

  reshaped_view(const ndview<T, N, Space>& first, detail::placement place)
      : base(first, std::move(place)) {}

  template <class Self>
  static auto& strided(Self& self) {
    if (!self.has_strides()) detail::refuse_strides(*self.place_.map, self.shape());
    return self.first_;
  }
};

}  // namespace ndcuda
