// What xtensor's containers and adaptors have beyond an ndarray or a view.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "ndcuda/error.hpp"
#include "ndcuda/ndarray.hpp"
#include "ndcuda/operators.hpp"
#include "ndcuda/port/backstrides.hpp"
#include "ndcuda/port/shapes.hpp"

namespace ndcuda::detail {

/// Indices of which some are floating, `bool` or an enumerator, which xtensor converts.
template <class... I>
concept loose_indices =
    (std::is_convertible_v<I, std::int64_t> && ...) && !(whole_number<I> && ...);

/// `type` is the ndarray or view under a port's container or adaptor.
template <class Derived>
struct handle_under;

/// It makes `xexpression<E>` deduce the container or adaptor, since the nearest base wins.
template <class Derived>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): `resizable` guards it
class bases::operand_base : public handle_under<Derived>::type {
 public:
  Derived& derived_cast() & noexcept { return static_cast<Derived&>(*this); }
  const Derived& derived_cast() const& noexcept { return static_cast<const Derived&>(*this); }
  Derived derived_cast() && { return static_cast<Derived&&>(*this); }
};

}  // namespace ndcuda::detail

namespace ndcuda::port {

/// What `storage()` gives: the elements as they lie in memory.
template <class T>
struct storage_span : std::span<T> {
  using std::span<T>::span;

  T* begin() const { return this->data(); }
  T* end() const { return this->data() + this->size(); }
  const T* cbegin() const { return begin(); }
  const T* cend() const { return end(); }

  template <detail::plain_range R>
  bool operator==(const R& other) const {
    return std::ranges::equal(*this, other);
  }
  bool operator==(const storage_span& other) const { return std::ranges::equal(*this, other); }
};

/// `Handle` is the ndarray or view. `Derived` gives `lay_out(layout, kind)`, which keeps the
/// elements if their number stays, and `take_shape_of(value)`, which assigns another shape.
template <class Derived, class Handle, class Shape, detail::layout_type L>
class resizable : public detail::bases::operand_base<Derived> {
  using layout_type = detail::layout_type;
  static_assert(L != layout_type::any, "the layout must be row_major, column_major or dynamic");

 public:
  using size_type = std::size_t;
  using shape_type = Shape;
  using inner_shape_type = Shape;
  using strides_type = common::get_strides_t<Shape>;
  using backstrides_type = strides_type;
  static constexpr layout_type static_layout = L;
  static constexpr bool contiguous_layout = L != layout_type::dynamic;

  layout_type layout() const noexcept { return L == layout_type::dynamic ? layout_ : L; }

  backstride_list backstrides() const { return {this->shape(), this->strides()}; }

  // With one pack for their parameters, clang would let these hide the handle's.
  using Handle::operator();
  template <class I, class... Rest>
    requires detail::loose_indices<I, Rest...>
  decltype(auto) operator()(I first, Rest... rest) {
    return (*this)(static_cast<std::int64_t>(first), static_cast<std::int64_t>(rest)...);
  }
  template <class I, class... Rest>
    requires detail::loose_indices<I, Rest...>
  decltype(auto) operator()(I first, Rest... rest) const {
    return (*this)(static_cast<std::int64_t>(first), static_cast<std::int64_t>(rest)...);
  }

  /// Unlike an ndarray's, it waits for the GPU, where the CPU can reach the elements.
  auto* data() {
    wait_for<detail::is_writable<Handle> ? detail::use::write : detail::use::read>();
    return Handle::data();
  }
  const auto* data() const {
    wait_for<detail::use::read>();
    return Handle::data();
  }

  auto storage() { return span_from(data()); }
  auto storage() const { return span_from(data()); }

  /// The elements stay where they are in memory if their number does, and are otherwise lost.
  template <std::same_as<bool> Force = bool>
  void resize(const detail::number_list& shape, Force force = false) {
    if (force || !holds(shape.values)) resize(shape, kept_layout());
  }
  void resize(const detail::number_list& shape, layout_type kind) {
    check_shape(shape.values);
    kind = checked(kind);
    set_layout(detail::dense_layout(shape.values, detail::order_for(kind)), kind);
  }
  void resize(const detail::number_list& shape, const detail::number_list& strides) {
    check_shape(shape.values);
    if (L != layout_type::dynamic) throw shape_error("resize: strides need layout_type::dynamic");
    set_layout(detail::packed_layout(shape.values, strides.values), layout_type::dynamic);
  }

  /// As `resize`, but the number of elements must stay. One extent may be -1.
  Derived& reshape(detail::number_list shape, layout_type kind = L) {
    detail::resolve_reshape(this->shape(), shape.values);
    resize(shape, kind);
    return this->derived_cast();
  }

  /// Broadcasts `shape` with this one's, and gives whether the two were equal.
  template <detail::integer_range R>
  bool broadcast_shape(R& shape, bool /*reuse_cache*/ = false) const {
    extents<dynamic_rank> result = shape;
    const bool is_same = detail::broadcast_into(this->shape(), result);
    std::ranges::copy(result, std::begin(shape));
    return is_same;
  }

  /// Assignment, which takes the shape of the value.
  template <operand E>
  Derived& assign(const E& value) {
    if constexpr (detail::check_owner_rank<Handle, E>()) {
      if (holds(value.shape())) {
        write(value);
      } else {
        check_shape(value.shape());
        this->derived_cast().take_shape_of(value);
      }
    }
    return this->derived_cast();
  }

// The destination grows to the shape that the two broadcast to.
#define NDCUDA_GROWING(compound, op)                     \
  template <operand E>                                   \
  friend Derived& compound(Derived& a, const E& value) { \
    return a.assign(a op value);                         \
  }
  NDCUDA_GROWING(operator+=, +)
  NDCUDA_GROWING(operator-=, -)
  NDCUDA_GROWING(operator*=, *)
  NDCUDA_GROWING(operator/=, /)
  NDCUDA_GROWING(operator%=, %)
  NDCUDA_GROWING(operator&=, &)
  NDCUDA_GROWING(operator|=, |)
  NDCUDA_GROWING(operator^=, ^)
#undef NDCUDA_GROWING

 private:
  friend Derived;
  resizable() = default;
  resizable(const resizable&) = default;

  Handle& handle() noexcept { return *this; }

  bool holds(detail::int_span shape) const {
    return detail::access::owner(*this) && this->shape() == shape;
  }

  /// Into the elements as they are.
  template <detail::argument E>
  void write(const E& value) {
    detail::write_through(handle(), value);
  }

  /// What a new shape gets.
  layout_type kept_layout() const noexcept {
    return layout() == layout_type::dynamic ? layout_type::row_major : layout();
  }

  void set_layout(const detail::layout& elements, layout_type kind) {
    this->derived_cast().lay_out(detail::with_unit_axes_still(elements), kind);
    layout_ = kind;
  }

  static void check_shape(detail::int_span shape) {
    detail::check_shape("resize", shape);
    if constexpr (Handle::rank != dynamic_rank) detail::check_rank("resize", shape, Handle::rank);
    if constexpr (detail::is_fixed_shape<Shape>) detail::check_fixed(extents<>(Shape()), shape);
  }

  static layout_type checked(layout_type kind) {
    if (kind == layout_type::any || (L != layout_type::dynamic && kind != L)) {
      throw shape_error("the layout is part of the array's type, unless that has it as dynamic");
    }
    return kind == layout_type::dynamic ? layout_type::row_major : kind;
  }

  template <detail::use What>
  void wait_for() const {
    if constexpr (detail::cpu_reachable<typename Handle::space_type>) {
      const auto& elements = detail::access::view(static_cast<const Handle&>(*this));
      const auto& memory = detail::access::owner(elements);
      if (memory && !detail::is_settled(*memory, What)) [[unlikely]]
        detail::prepare_access<What>(elements, this->dimension());
    }
  }

  template <class T>
  storage_span<T> span_from(T* first) const {
    detail::check_cpu_reachable<typename Handle::space_type>();
    return {first, static_cast<std::size_t>(this->size())};
  }

  layout_type layout_ = layout_type::row_major;
};

}  // namespace ndcuda::port
