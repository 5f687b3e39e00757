// The class behind xarray_adaptor and xtensor_adaptor.
#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <vector>

#include "ndcuda/copy.hpp"
#include "ndcuda/port/resizable.hpp"

namespace ndcuda::detail {

template <class Items, class Shape>
using view_of_items = ndview<std::remove_pointer_t<decltype(std::data(std::declval<Items&>()))>,
                             length_of<Shape>, space::host>;

}  // namespace ndcuda::detail

namespace ndcuda::port {

/// A host view of a `std::vector` or the like, which it resizes when it takes another shape.
/// Nothing else may resize that while it is in use.
template <class Items, class Shape, detail::layout_type L>
class adaptor
    : public resizable<adaptor<Items, Shape, L>, detail::view_of_items<Items, Shape>, Shape, L> {
  using view_type = detail::view_of_items<Items, Shape>;
  using base = resizable<adaptor, view_type, Shape, L>;

 public:
  using storage_type = std::remove_reference_t<Items>;

  /// It has no elements until it is resized or assigned to, unless its shape is fixed.
  adaptor(storage_type& items) : items_(&items) {
    if constexpr (detail::is_fixed_shape<Shape>) this->resize(Shape());
  }
  adaptor(storage_type& items, const detail::number_list& shape, detail::layout_type kind = L)
      : items_(&items) {
    this->resize(shape, kind);
  }
  adaptor(storage_type& items, const detail::number_list& shape, const detail::number_list& strides)
      : items_(&items) {
    this->resize(shape, strides);
  }

  adaptor(const adaptor&) = default;
  ~adaptor() = default;

  /// Copies the elements, with their shape and strides.
  adaptor& operator=(const adaptor& other) {
    if (this == &other) return *this;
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

 private:
  friend base;

  void lay_out(const detail::layout& elements, detail::layout_type) {
    const auto count = static_cast<std::size_t>(detail::element_count(elements.extents()));
    detail::before_rebinding(detail::access::owner(*this));
    if constexpr (requires { items_->resize(count); }) items_->resize(count);
    if (std::size(*items_) != count) throw shape_error("adaptor: its container cannot be resized");
    auto* const first = std::data(*items_);
    this->rebind(detail::access::make_view<view_type>(
        detail::borrow(detail::memory_kind::host, first, elements,
                       detail::dtype_of<typename view_type::value_type>, nullptr),
        first, elements));
  }

  template <class E>
  void take_shape_of(const E& value) {
    const auto values = ndcuda::to_host(value);  // it may read the old elements
    this->resize(values.shape());
    this->write(values);
  }

  storage_type* items_;
};

namespace common {

template <class Items, layout_type L = layout_type::row_major>
using xarray_adaptor = adaptor<Items, std::vector<std::size_t>, L>;
template <class Items, std::size_t N, layout_type L = layout_type::row_major>
using xtensor_adaptor = adaptor<Items, std::array<std::size_t, N>, L>;
template <class Items, class Shape, layout_type L = layout_type::row_major>
using xfixed_adaptor = adaptor<Items, Shape, L>;

}  // namespace common
}  // namespace ndcuda::port
