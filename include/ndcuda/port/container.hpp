// The class behind xarray, xtensor and xtensor_fixed.
#pragma once

#include <cstddef>
#include <utility>

#include "ndcuda/ndarray.hpp"
#include "ndcuda/port/resizable.hpp"

namespace ndcuda::port {
template <class T, class Shape, detail::layout_type L, class Space>
class container;
}

template <class T, class Shape, ndcuda::detail::layout_type L, class Space>
struct ndcuda::detail::handle_under<ndcuda::port::container<T, Shape, L, Space>> {
  using type = ndarray<T, length_of<Shape>, Space>;
};

namespace ndcuda::port {

/// An ndarray whose constructors, assignments and layout are xtensor's.
///
/// xtensor's views and expressions refer to the variable, and ours to its storage. So a move or
/// swap copies the elements while there are views, and makes expressions stale.
template <class T, class Shape, detail::layout_type L, class Space>
class NDCUDA_NODISCARD container
    : public resizable<container<T, Shape, L, Space>, ndarray<T, detail::length_of<Shape>, Space>,
                       Shape, L> {
  using array = ndarray<T, detail::length_of<Shape>, Space>;
  using base = resizable<container, array, Shape, L>;
  using braces = typename detail::braces_of<T, array::rank>::type;
  using layout_type = detail::layout_type;
  using number_list = detail::number_list;

 public:
  using storage_type = uvector<T>;
  using temporary_type = container;

  /// An xarray has rank 0 and holds 0, an xtensor is empty, and a fixed shape holds zeros.
  container() {
    if constexpr (detail::is_fixed_shape<Shape>) {
      this->resize(Shape());
    } else {
      this->resize(extents<array::rank>());
    }
    if (this->size() > 0) this->write(T{});
  }
  ~container() = default;

  static container from_shape(const number_list& shape) { return container(shape, L); }

  template <detail::plain_range R>
  explicit container(const R& shape) {
    if constexpr (detail::check_is_shape<T, R>()) this->resize(shape);
  }
  template <std::size_t K>
    requires(K > 1 && K == array::rank)
  explicit container(const detail::braced<K>& shape) {
    this->resize(shape);
  }

  explicit container(const number_list& shape, layout_type kind) { this->resize(shape, kind); }
  explicit container(const number_list& shape, const number_list& strides) {
    this->resize(shape, strides);
  }
  template <detail::scalar S>
  container(const number_list& shape, S value, layout_type kind = L) : container(shape, kind) {
    this->write(value);
  }
  template <detail::scalar S>
  container(const number_list& shape, const number_list& strides, S value)
      : container(shape, strides) {
    this->write(value);
  }

  container(braces values)
    requires(array::rank > 0)
      : container(array(values)) {}

  template <detail::scalar S>
    requires(detail::ranks_may_match(array::rank, 0) || detail::is_fixed_shape<Shape>)
  container(S value) {
    *this = value;
  }

  template <operand E>
  explicit(!detail::ranks_may_match(E::rank, array::rank)) container(const E& value) {
    if constexpr (detail::check_owner_rank<array, E>()) {
      this->resize(value.shape());
      this->write(value);
    }
  }

  /// Takes the storage, if its order suits.
  container(array&& values) {
    const bool suits = detail::access::owner(values) && !detail::has_views(owner_of(values)) &&
                       L != layout_type::column_major && values.is_contiguous();
    if (suits) swap(this->handle(), values);
    this->resize((suits ? this->handle() : values).shape(), L);
    if (!suits) this->write(values);
  }

  container(const container& other) : base() { *this = other; }

  container(container&& other) noexcept {
    if (other.must_stay()) {
      *this = other;
    } else {
      swap(this->handle(), other.handle());
      this->layout_ = other.layout_;
    }
  }

  container& operator=(const container& other) {
    if (this == &other) return *this;
    if (!owner_of(other)) return *this = container();
    if (!is_laid_out_as(other)) this->set_layout(detail::layout_of(other), other.layout());
    this->layout_ = other.layout_;
    this->write(other);
    return *this;
  }

  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it may copy, which is a statement
  container& operator=(container&& other) {
    if (this == &other) return *this;
    const bool is_alike = is_laid_out_as(other);
    if (other.must_stay() || (is_alike && must_stay())) return *this = std::as_const(other);
    detail::before_rebinding(owner_of(other));
    detail::before_rebinding(owner_of(*this));
    if (is_alike) {
      this->handle() = std::move(other.handle());
    } else {
      array taken = std::move(other.handle());
      detail::access::replace(this->handle(), taken);
    }
    this->layout_ = other.layout_;
    return *this;
  }

  container& operator=(array&& values) { return *this = container(std::move(values)); }

  container& operator=(braces values)
    requires(array::rank > 0)
  {
    return *this = values.size() == 0 ? container() : container(values);
  }

  template <operand E>
  container& operator=(const E& value) {
    this->assign(value);
    return *this;
  }

  /// An xarray takes rank 0, as in xtensor. The others are filled.
  template <detail::scalar S>
  container& operator=(S value) {
    if constexpr (detail::is_fixed_shape<Shape>) {
      this->resize(Shape());
    } else if constexpr (detail::ranks_may_match(array::rank, 0)) {
      this->resize({});
    }
    this->write(value);
    return *this;
  }

  // NOLINTNEXTLINE(performance-noexcept-swap)
  friend void swap(container& a, container& b) { std::swap(a, b); }

 private:
  friend base;

  static const detail::storage_ptr& owner_of(const array& any) {
    return detail::access::owner(any);
  }

  bool must_stay() const {
    return detail::is_fixed_shape<Shape> || detail::has_views(owner_of(*this));
  }

  bool is_laid_out_as(const container& other) const {
    return this->holds(other.shape()) && this->strides() == other.strides();
  }

  void lay_out(const detail::layout& elements, layout_type kind) {
    detail::before_rebinding(owner_of(*this));
    detail::access::lay_out(this->handle(), elements, detail::order_for(kind));
  }

  template <class E>
  void take_shape_of(const E& value) {
    container fresh(value.shape(), this->kept_layout());
    fresh.write(value);
    *this = std::move(fresh);
  }
};

}  // namespace ndcuda::port

namespace ndcuda::detail {

/// The container for the values of E.
template <class E, layout_type L = layout_type::row_major>
using container_for =
    port::container<value_of<E>, list_of_rank<std::size_t, rank_of<E>>, L, home_space<space_of<E>>>;

template <class E>
struct immediate_result {
  using type = container_for<E>;
};

/// Computes a value now, as xtensor's function would. It takes a temporary array's storage.
template <operand E>
container_for<E> at_once(E&& value) {
  return std::forward<E>(value);
}

}  // namespace ndcuda::detail
