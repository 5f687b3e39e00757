// The elements that a mask chooses, as NumPy's `a[mask]`, but left in their places. So nothing has
// to count them, and math, reductions and assignments on them never wait for the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ndcuda/math.hpp"
#include "ndcuda/slicing.hpp"

namespace ndcuda {
namespace detail {

template <class E, class Mask>
constexpr void check_mask() {
  check_same_processor<space_of<E>, space_of<Mask>>();
  static_assert(ranks_may_match(rank_of<E>, rank_of<Mask>),
                "the mask needs as many axes as the operand: use nd::expand_dims, or choose whole "
                "rows with nd::take(a, nd::flatnonzero(mask), 0)");
}

/// What may be assigned to a masked view.
template <class E>
concept masked_value = term<E> || scalar<E>;

}  // namespace detail

/// A view or expression under a mask, as `masked_view` gives it. Math on one gives another, and
/// reductions take only its chosen elements. What the others hold never matters.
template <class Values>
class NDCUDA_NODISCARD masked {
 public:
  using value_type = typename Values::value_type;
  using space_type = typename Values::space_type;
  static constexpr std::size_t rank = Values::rank;

  masked(const masked&) = default;
  ~masked() = default;

  /// All the elements, chosen or not, and their shape.
  const Values& values() const noexcept { return values_; }
  const extents<rank>& shape() const noexcept { return values_.shape(); }

  /// A `bool` expression of that shape.
  expr<bool, rank, space_type> mask() const { return broadcast(mask_, shape()); }

  /// Changes the chosen elements of a view. The value is a scalar, has the array's rank and
  /// broadcasts to all of it, or is under the same mask.
  template <detail::masked_value E>
    requires(!std::is_same_v<E, masked>)
  void operator=(const E& value) const {  // NOLINT(misc-unconventional-assign-operator)
    assign(value);
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  void operator=(const masked& value) const&& { assign(value); }

  // With this, std::swap and vector::erase would overwrite elements.
  masked& operator=(const masked&) const& = delete;  // write v = w.values()

  // clang-format off
  template <detail::masked_value E> void operator+=(const E& e) const { update<detail::ops::add>(e); }
  template <detail::masked_value E> void operator-=(const E& e) const { update<detail::ops::subtract>(e); }
  template <detail::masked_value E> void operator*=(const E& e) const { update<detail::ops::multiply>(e); }
  template <detail::masked_value E> void operator/=(const E& e) const { update<detail::ops::divide>(e); }
  template <detail::masked_value E> void operator%=(const E& e) const { update<detail::ops::modulo>(e); }
  template <detail::masked_value E> void operator&=(const E& e) const { update<detail::ops::bitwise_and>(e); }
  template <detail::masked_value E> void operator|=(const E& e) const { update<detail::ops::bitwise_or>(e); }
  template <detail::masked_value E> void operator^=(const E& e) const { update<detail::ops::bitwise_xor>(e); }
  template <detail::masked_value E> void operator<<=(const E& e) const { update<detail::ops::left_shift>(e); }
  template <detail::masked_value E> void operator>>=(const E& e) const { update<detail::ops::right_shift>(e); }
  // clang-format on

  template <class T, std::size_t N, class Space>
  operator ndarray<T, N, Space>() const {
    static_assert(!detail::element<T>,
                  "a masked view is not an array: pack its elements with nd::filter(v), or fill in "
                  "the others with nd::where(v.mask(), v.values(), other)");
    return {};
  }

 private:
  friend struct detail::masking;

  masked(const Values& values, detail::node_ptr mask)
      : values_(values),
        mask_(detail::access::make_expr<expr<bool, rank, space_type>>(std::move(mask))) {}

  template <class E>
  static constexpr bool can_assign() {
    static_assert(detail::array_or_view<Values>,
                  "only a masked view of a named array or a view has elements to assign to: this "
                  "one is of an expression or a temporary array");
    constexpr bool fits = detail::ranks_may_match(detail::rank_of<E>, rank) ||
                          (detail::rank_of<E> == 0 && !detail::is_masked<E>);
    static_assert(fits,
                  "the value must be a scalar or have the array's rank: use nd::expand_dims, or "
                  "nd::put(a, nd::flatnonzero(mask), values) for one value per chosen element");
    return detail::array_or_view<Values> && fits;
  }

  template <class E>
  void assign(const E& value) const {
    using namespace detail;
    if constexpr (can_assign<E>()) {
      check_same_processor<space_type, space_of<E>>();
      const auto converted = access::make_expr<expr<value_type, rank_of<E>, space_type>>(
          node_as<value_type>(unmasked(value)));
      values_ = where(masked_like(values_, *this, value).mask_, converted, values_);
    }
  }

  template <class Functor, class E>
  void update(const E& value) const {
    if constexpr (can_assign<E>()) assign(detail::elementwise<Functor>(*this, value));
  }

  Values values_;
  expr<bool, rank, space_type> mask_;
};

/// The elements where the mask is non-zero. It has the source's rank, and broadcasts. Those of a
/// named array or a view can be assigned to: `masked_view(a, a < 0) = 0`.
template <operand E, operand Mask>
auto masked_view(E&& source, const Mask& mask) {
  using namespace detail;
  check_mask<E, Mask>();
  check_mask_shape("masked_view", source.shape(), mask.shape());
  if constexpr (array_or_view<E> && !is_array<E>) {
    return masking::make(view(source), node_as<bool>(mask));
  } else {
    using values = expr<value_of<E>, rank_of<E>, joint_space<space_of<E>, space_of<Mask>>>;
    return masking::make(access::make_expr<values>(access::node(source)), node_as<bool>(mask));
  }
}

/// xtensor's name for one that is only written: `filtration(a, a < 0) += 1`.
template <operand E, operand Mask>
auto filtration(E&& source, const Mask& mask) {
  return ndcuda::masked_view(std::forward<E>(source), mask);
}

/// Chooses again among the chosen: `masked_view(v, v > mean(v))`.
template <class Values, detail::term Mask>
auto masked_view(const masked<Values>& source, const Mask& mask) {
  detail::check_mask<Values, Mask>();
  detail::check_mask_shape("masked_view", source.shape(), mask.shape());
  const auto condition = detail::masked_like(cast<bool>(detail::unmasked(mask)), source, mask);
  return masked_view(source.values(), detail::masking::mask_of(condition) && condition.values());
}

// The math that is more than one functor on its arguments.

template <class T, class Values>
auto cast(const masked<Values>& a) {
  return detail::masked_like(cast<T>(a.values()), a);
}

template <class Values>
auto real(const masked<Values>& a) {
  return detail::elementwise<detail::ops::real>(a);
}

template <class Values>
auto imag(const masked<Values>& a) {
  return detail::elementwise<detail::ops::imag>(a);
}

template <class A, class B>
  requires detail::masked_terms<A, B>
auto floor_divide(const A& a, const B& b) {
  return detail::masked_like(floor_divide(detail::unmasked(a), detail::unmasked(b)), a, b);
}

template <class Condition, class A, class B>
  requires detail::masked_terms<Condition, A, B>
auto where(const Condition& condition, const A& a, const B& b) {
  using detail::unmasked;
  return detail::masked_like(where(unmasked(condition), unmasked(a), unmasked(b)), condition, a, b);
}

template <class A, class B, class... Options>
  requires detail::masked_terms<A, B>
auto isclose(const A& a, const B& b, Options... options) {
  return detail::masked_like(isclose(detail::unmasked(a), detail::unmasked(b), options...), a, b);
}

}  // namespace ndcuda
