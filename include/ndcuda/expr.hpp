// Lazy expressions.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "ndcuda/detail/handles.hpp"

namespace ndcuda {

/// Array math that has not run yet. Each statement that uses it computes it afresh.
///
/// It keeps its operands' storage alive, and means the values that they had when it was written.
/// Writing to one saves what it needs, unless a statement has used it already and it is no
/// reduction. Then using it again throws `stale_error`.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD expr {
  static_assert(detail::check_parameters<T, N, detail::home_space<Space>>());

  template <class E>
  static constexpr bool converts_from =
      operand_of<E, T> && detail::ranks_may_match(detail::rank_of<E>, N) &&
      detail::space_converts_to<detail::space_of<E>, Space>;

 public:
  using value_type = T;
  using space_type = Space;
  static constexpr std::size_t rank = N;

  /// Arrays and views convert with no copy.
  template <operand E>
    requires converts_from<E>
  expr(const E& value)
      : node_(detail::access::node(value), detail::kind_of<Space>),
        shape_(detail::at_rank<N>("expr", value.shape())) {}

  // There are no moves, so that an expression is never empty.
  expr(const expr&) = default;
  expr& operator=(const expr&) & = default;
  ~expr() = default;

  /// Rebinds this handle. No element is written.
  template <detail::argument E>
  expr& operator=(const E& value) & {
    static_assert(converts_from<E>,
                  "assigning to an expr rebinds it, so the type, rank and space must match: use "
                  "nd::cast, nd::broadcast or nd::full");
    if constexpr (converts_from<E>) *this = expr(value);
    return *this;
  }

  template <detail::argument E>
  void operator=(const E&) && {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(!detail::argument<E>,
                  "an expression has no elements to assign to: assign to an array or a view");
  }

  /// The extent of each axis, or of one. A negative axis counts from the end.
  const extents<N>& shape() const noexcept { return shape_; }
  std::int64_t shape(detail::integer axis) const {
    return shape_.begin()[detail::checked_axis("shape", axis.value, shape_)];
  }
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
  std::int64_t size() const noexcept { return detail::element_count(shape_); }

  /// Computes the only element and waits for it. Throws `shape_error` if the size is not 1.
  T item() const { return detail::item_of(*this); }
  /// Lets a rank-0 `bool` stand in an `if`. It waits, as `item` does.
  explicit operator bool() const
    requires(detail::ranks_may_match(N, 0) && std::same_as<T, bool>)
  {
    return detail::truth_of(*this);
  }

  explicit operator bool() const  // use nd::all(e) or nd::any(e)
    requires(!detail::ranks_may_match(N, 0))
  = delete;

  // xtensor reads a sum as `sum(a)()`, and computes single elements as `e(i, j)`.
  template <class Self = expr>
  T operator()(detail::whole_number auto...) const {
    static_assert(!operand<Self>,
                  "an expression has no elements to read: use e.item(), nd::view(e, i, j).item() "
                  "or nd::to_host(e)");
    return {};
  }

 private:
  friend struct detail::access;

  explicit expr(detail::node_ptr value) : node_(std::move(value), detail::kind_of<Space>) {
    detail::copy_axes(detail::shape_of(node_.original()), shape_);
  }

  detail::held_node node_;
  extents<N> shape_;
};

template <operand E>
expr(const E&) -> expr<typename E::value_type, E::rank, typename E::space_type>;

}  // namespace ndcuda
