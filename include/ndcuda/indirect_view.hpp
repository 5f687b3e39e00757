// Views whose position is an array's or an expression's value, which the CPU need never see.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ndcuda/ndview.hpp"

namespace ndcuda {
namespace detail {

/// An index along an axis that a view has dropped.
struct late_index {
  held_node value;  ///< An int64 or uint64.
  std::int64_t extent;
  std::int64_t step;  ///< In bytes.
};

/// As `sliced`, where an item's index may instead be the int64 or uint64 value at the same place in
/// `values`. Those that are not constants count as 0, and are added to `indices`.
layout sliced_late(const array_ref& array, memory_kind where, std::span<slice_item> items,
                   std::span<node_ptr> values, std::vector<late_index>& indices);

/// The same for an expression.
node_ptr sliced_node(node_ptr source, std::span<slice_item> items, std::span<node_ptr> values);

/// See `array_ref::displacement`.
node_ptr displacement_node(std::span<const late_index> indices);

}  // namespace detail

/// What `view` gives for an array or view when an index is a rank-0 array or expression, such as a
/// loop's `k`. It is read, written and sliced as an `ndview` is, but has no address.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD indirect_view {
 public:
  using value_type = std::remove_const_t<T>;
  using space_type = Space;
  static constexpr std::size_t rank = N;

  indirect_view(const indirect_view&) = default;
  ~indirect_view() = default;

  /// Writes through, broadcasting. A scalar fills.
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

  /// The extent of each axis, or of one. A negative axis counts from the end.
  const extents<N>& shape() const noexcept { return first_.shape(); }
  std::int64_t shape(detail::integer axis) const { return first_.shape(axis); }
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
  std::int64_t size() const noexcept { return first_.size(); }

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

 private:
  friend struct detail::access;

  indirect_view(const ndview<T, N, Space>& first, std::vector<detail::late_index> indices)
      : first_(first), indices_(std::move(indices)) {}

  detail::node_ptr displacement() const { return detail::displacement_node(indices_); }

  ndview<T, N, Space> first_;  // what it views if every index is 0
  std::vector<detail::late_index> indices_;
};

}  // namespace ndcuda
