// Views: strided windows on storage that they share.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/iterator.hpp"
#include "ndcuda/detail/write.hpp"
#include "ndcuda/expr.hpp"

namespace ndcuda {
namespace detail {

[[noreturn]] void refuse_index_count(std::size_t count, int_span shape);

}  // namespace detail

/// A window on an array's storage, which it keeps alive. `const T` makes it read-only; as with
/// `std::span`, a const view of non-const elements can still write.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD ndview {
  static_assert(detail::check_parameters<std::remove_const_t<T>, N, Space>());

  template <class A>
  static constexpr bool converts_from =
      operand_of<A, std::remove_const_t<T>> && detail::ranks_may_match(detail::rank_of<A>, N) &&
      detail::space_converts_to<detail::space_of<A>, Space> &&
      (std::is_const_v<T> || detail::is_writable<std::remove_reference_t<A>>);

 public:
  using value_type = std::remove_const_t<T>;
  using space_type = Space;
  using iterator = detail::strided_iterator<T, N>;
  using const_iterator = detail::strided_iterator<const T, N>;
  static constexpr std::size_t rank = N;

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
        data_(array.data()),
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

  /// The extent of each axis, or of one. A negative axis counts from the end.
  const extents<N>& shape() const noexcept { return shape_; }
  std::int64_t shape(detail::integer axis) const {
    return shape_.begin()[detail::checked_axis("shape", axis.value, shape_)];
  }
  /// In elements.
  const extents<N>& strides() const noexcept { return strides_; }
  /// The number of axes.
  static constexpr std::size_t dimension() noexcept
    requires(N != dynamic_rank)
  {
    return N;
  }
  std::size_t dimension() const noexcept
    requires(N == dynamic_rank)
  {
    return shape().size();
  }
  /// The number of elements.
  std::int64_t size() const noexcept { return owner_ ? detail::element_count(shape_) : 0; }

  /// The element at index (0, ..., 0). This never waits for the GPU.
  T* data() const noexcept { return data_; }

  /// Whether the elements are packed in that order. Axes of extent 1 do not count.
  bool is_contiguous(order kind = order::row_major) const {
    return detail::is_contiguous(detail::layout_of(*this), kind);
  }

  /// Sets every element.
  template <detail::scalar S>
  void fill(S value) const {
    detail::write_through(*this, value);
  }

  /// Waits for the only element. Throws `shape_error` if the size is not 1.
  value_type item() const { return detail::item_of(*this); }
  /// Lets a rank-0 `bool` stand in an `if`. It waits, as `item` does.
  explicit operator bool() const
    requires(detail::ranks_may_match(N, 0) && std::same_as<value_type, bool>)
  {
    return detail::truth_of(*this);
  }

  /// Unchecked access from the CPU.
  template <detail::whole_number... I>
  T& operator()(I... index) const {
    return element<cpu_use>(index...);
  }

  /// As `operator()`, but throws `index_error` for an index that is negative or too large.
  template <detail::whole_number... I>
  T& at(I... index) const {
    return checked_element<cpu_use>(index...);
  }

  /// Iterators visit the elements in row-major order, whatever the strides.
  iterator begin() const { return {cpu_data<cpu_use>(), shape_, strides_, 0}; }
  iterator end() const { return {cpu_data<cpu_use>(), shape_, strides_, size()}; }
  const_iterator cbegin() const { return {cpu_data<detail::use::read>(), shape_, strides_, 0}; }
  const_iterator cend() const { return {cpu_data<detail::use::read>(), shape_, strides_, size()}; }

 private:
  friend struct detail::access;
  template <class, std::size_t, class>
  friend class ndarray;

  static constexpr auto cpu_use = std::is_const_v<T> ? detail::use::read : detail::use::write;

  template <detail::use What>
  T* cpu_data() const {
    detail::check_cpu_reachable<Space>();
    // A host view may have been converted from a pinned one.
    const bool must_wait =
        What == detail::use::write
            ? detail::must_prepare_element_writes(owner_) && detail::prepare_element_writes(owner_)
            : detail::must_ask_before_access() && detail::may_be_busy(owner_, What);
    if (must_wait) [[unlikely]]
      detail::wait_for_cpu(detail::access::ref(*this), What);
    return data_;
  }

  template <detail::use What, class... I>
  T& element(I... index) const {
    static_assert(detail::ranks_may_match(sizeof...(I), N),
                  "give one index for each axis, or slice with nd::view");
    if (sizeof...(I) != shape_.size()) [[unlikely]]
      detail::refuse_index_count(sizeof...(I), shape_);
    if constexpr (sizeof...(I) == 0) detail::check_has_storage("element access", owner_);
    [[maybe_unused]] auto stride = strides_.begin();
    std::int64_t offset = 0;
    ((offset += static_cast<std::int64_t>(index) * *stride++), ...);
    return cpu_data<What>()[offset];
  }

  template <detail::use What, class... I>
  T& checked_element(I... index) const {
    detail::check_index(extents<sizeof...(I)>{detail::integer(index).value...}, shape_);
    detail::check_has_storage("at", owner_);
    return element<What>(index...);
  }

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
