// The class behind xarray_adaptor, xtensor_adaptor and adapt.
#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "ndcuda/adapt.hpp"
#include "ndcuda/copy.hpp"
#include "ndcuda/port/resizable.hpp"

namespace ndcuda::port {
template <class Items, class Shape, detail::layout_type L>
class adaptor;
}

namespace ndcuda::detail {

template <class Items, class Shape>
using view_of_items =
    ndview<std::remove_pointer_t<decltype(std::data(std::declval<Items&>()))>, length_of<Shape>,
           typename adapted_space<void, std::remove_cvref_t<Items>>::type>;

template <class Items, class Shape, layout_type L>
struct handle_under<port::adaptor<Items, Shape, L>> {
  using type = view_of_items<Items, Shape>;
};

template <class Items>
inline constexpr bool is_buffer = false;
template <class T>
inline constexpr bool is_buffer<std::span<T>> = true;

}  // namespace ndcuda::detail

namespace ndcuda::port {

/// A view of a `std::vector` or the like, which it resizes when it takes another shape. Nothing
/// else may resize that while it is in use. Unless `Items` is a reference, it has a copy of its
/// own.
template <class Items, class Shape, detail::layout_type L>
class adaptor
    : public resizable<adaptor<Items, Shape, L>, detail::view_of_items<Items, Shape>, Shape, L> {
  using view_type = detail::view_of_items<Items, Shape>;
  using base = resizable<adaptor, view_type, Shape, L>;
  using element = std::remove_pointer_t<typename view_type::pointer>;

 public:
  using storage_type = std::remove_reference_t<Items>;

  /// It has no elements until it is resized or assigned to, unless its shape is fixed.
  adaptor(Items items) : items_(kept(std::forward<Items>(items))) {
    if constexpr (detail::is_fixed_shape<Shape>) this->resize(Shape());
  }
  adaptor(Items items, const detail::number_list& shape, detail::layout_type kind = L)
      : adaptor(nullptr, std::forward<Items>(items), shape, kind) {}

  /// These strides may leave gaps, so only an empty container is resized.
  adaptor(Items items, const detail::number_list& shape, const detail::number_list& strides)
      : adaptor(nullptr, std::forward<Items>(items), shape, strides) {}

  /// `owner` is released after the last view of the elements.
  adaptor(std::shared_ptr<const void> owner, Items items, const detail::number_list& shape,
          detail::layout_type kind)
      : items_(kept(std::forward<Items>(items), std::move(owner))) {
    this->resize(shape, kind);
  }
  adaptor(std::shared_ptr<const void> owner, Items items, const detail::number_list& shape,
          const detail::number_list& strides)
      : items_(kept(std::forward<Items>(items), std::move(owner))) {
    base::check_shape(shape.values);
    const auto given = detail::adapted_order<dynamic_rank>(strides.values).of(shape.values, 1);
    if (std::size(*items_) == 0) resize_items(given);
    // As in xtensor, a buffer's size counts the elements and not the gaps.
    if (!detail::is_buffer<Items>) detail::check_within_container(given, std::size(*items_));
    this->layout_ = detail::layout_type::dynamic;
    bind(detail::with_unit_axes_still(given));
  }

  adaptor(const adaptor& other) : base(other), items_(other.items_) {
    if constexpr (!std::is_reference_v<Items> && !detail::is_buffer<Items>) {
      static_cast<void>(other.data());  // waits for the GPU
      items_ = kept(Items(*other.items_));
      if (detail::access::owner(other)) bind(detail::layout_of(other));
    }
  }
  adaptor(adaptor&& other) noexcept : base(other), items_(other.items_) {}
  ~adaptor() = default;

  /// Copies the elements, with their shape. Strides that fill a whole container are copied too.
  adaptor& operator=(const adaptor& other) {
    if (this == &other) return *this;
    if (detail::is_buffer<Items> || std::cmp_not_equal(other.size(), std::size(*other.items_))) {
      return this->assign(other);
    }
    const auto values = ndcuda::to_host(other);
    this->set_layout(detail::layout_of(other), other.layout());
    this->write(values);
    return *this;
  }

  template <operand E>
  adaptor& operator=(const E& value) {
    this->assign(value);
    return *this;
  }

  template <detail::scalar S>
  adaptor& operator=(S value) {
    this->write(value);
    return *this;
  }

  /// Moves on to other elements, with the same shape and strides.
  void reset_buffer(element* first, std::size_t size)
    requires detail::is_buffer<Items>
  {
    detail::check_enough_elements(detail::layout_of(*this), size);
    detail::before_rebinding(detail::access::owner(*this));
    items_ = kept({first, size});
    bind(detail::layout_of(*this));
  }

 private:
  friend base;

  static std::shared_ptr<storage_type> kept(Items items, std::shared_ptr<const void> owner = {}) {
    using both = std::pair<Items, std::shared_ptr<const void>>;
    const auto held = std::make_shared<both>(std::forward<Items>(items), std::move(owner));
    return {held, &held->first};
  }

  void resize_items(const detail::layout& elements) {
    if constexpr (requires { items_->resize(0); }) {
      items_->resize(static_cast<std::size_t>(detail::element_count(elements.extents())));
    }
  }

  void bind(const detail::layout& elements) {
    this->rebind(detail::borrowed_view<typename view_type::space_type, view_type::rank>(
        std::data(*items_), elements, items_));
  }

  void lay_out(const detail::layout& elements, detail::layout_type) {
    static_cast<void>(this->data());  // waits for the GPU
    detail::before_rebinding(detail::access::owner(*this));
    resize_items(elements);
    detail::check_within_container(elements, std::size(*items_));
    bind(elements);
  }

  template <class E>
  void take_shape_of(const E& value) {
    const auto values = ndcuda::to_host(value);  // it may read the old elements
    this->resize(values.shape());
    this->write(values);
  }

  std::shared_ptr<storage_type> items_;
};

namespace common {

template <class Items, layout_type L = layout_type::row_major>
using xarray_adaptor = adaptor<Items, std::vector<std::size_t>, L>;
template <class Items, std::size_t N, layout_type L = layout_type::row_major>
using xtensor_adaptor = adaptor<Items, std::array<std::size_t, N>, L>;
template <class Items, class Shape, layout_type L = layout_type::row_major>
using xfixed_adaptor = adaptor<Items, Shape, L>;

template <class T, layout_type L = layout_type::row_major>
using xarray_pointer = xarray_adaptor<std::span<T>, L>;
template <class T, std::size_t N, layout_type L = layout_type::row_major>
using xtensor_pointer = xtensor_adaptor<std::span<T>, N, L>;

}  // namespace common
}  // namespace ndcuda::port
