// Lazy expressions.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/operand_base.hpp"

namespace ndcuda {

/// Array math that has not run yet. Each statement that uses it computes it afresh.
///
/// It keeps its operands' storage alive, and means the values that they had when it was written.
/// Writing to one saves what it needs, unless a statement has used it already and it is no
/// reduction. Then using it again throws `stale_error`.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD expr : public detail::bases::operand_base<expr<T, N, Space>> {
  static_assert(detail::check_parameters<T, N, detail::home_space<Space>>());

  template <class E>
  static constexpr bool converts_from =
      operand_of<E, T> && detail::ranks_may_match(detail::rank_of<E>, N) &&
      detail::space_converts_to<detail::space_of<E>, Space>;

 public:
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

  /// The extent of each axis.
  const extents<N>& shape() const noexcept { return shape_; }
  using detail::bases::operand_base<expr>::shape;

  /// The same values under another shape, with at most one -1. This expression keeps its own.
  template <detail::integer_range R>
  expr<T, detail::length_of<R>, Space> reshape(const R& shape) const {
    auto wanted = detail::to_extents(shape);
    detail::resolve_reshape(shape_, wanted);
    return detail::access::make_expr<expr<T, detail::length_of<R>, Space>>(
        detail::reshaped_node(detail::access::node(*this), wanted));
  }
  template <std::size_t K>
  expr<T, K, Space> reshape(const detail::braced<K>& shape) const {
    return reshape(detail::to_extents(shape));
  }

 private:
  friend struct detail::access;

  explicit expr(detail::node_ptr value) : node_(std::move(value), detail::kind_of<Space>) {
    detail::copy_axes(detail::shape_of(node_.original()), shape_);
  }

  template <detail::use>
  T element_at(std::int64_t position) const {
    using where = std::conditional_t<std::same_as<Space, space::any>, space::host, Space>;
    T item{};
    detail::read_element(node_, detail::kind_of<where>, position, &item);
    return item;
  }

  detail::held_node node_;
  extents<N> shape_;
};

template <operand E>
expr(const E&) -> expr<typename E::value_type, E::rank, typename E::space_type>;

}  // namespace ndcuda
