// Views of memory that someone else allocated.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/memory.hpp"
#include "ndcuda/ndview.hpp"

namespace ndcuda {

/// For `adapt`: the caller keeps the memory alive.
struct no_ownership {};
/// For `adapt`: the memory came from `std::allocator`, and goes back after its last use.
struct acquire_ownership {};

namespace detail {

template <class Source>
concept adaptable =
    std::is_pointer_v<std::remove_cvref_t<Source>> || plain_range<std::remove_cvref_t<Source>>;

template <class Tag>
concept ownership = is_one_of<Tag, no_ownership, acquire_ownership>;

/// The space that was asked for, or else that of the source's allocator.
template <class Space, class Source>
struct adapted_space {
  using type = std::conditional_t<std::is_void_v<Space>, space::host, Space>;
};
template <class Source>
  requires requires { typename Source::allocator_type; }
struct adapted_space<void, Source> : allocator_space<typename Source::allocator_type> {};

/// Strides, or the order that gives them.
template <std::size_t N>
class adapted_order {
 public:
  adapted_order(order kind) : kind_(kind) {}
  adapted_order(layout_type kind)
      : kind_(kind == layout_type::column_major ? order::column_major : order::row_major) {}
  template <class... Strides>
    requires((whole_number<Strides> || integer_range<Strides>) && ...)
  adapted_order(const Strides&... strides)
      : has_strides_(true), strides_(integer_list<N>(strides...).values) {}

  layout of(const extents<N>& shape, int item_size) const {
    check_shape("adapt", shape);
    if (!has_strides_) return dense_layout(shape, kind_, item_size);
    if (strides_.size() != shape.size()) refuse_length(strides_.size(), shape.size());
    return {shape, strides_};
  }

 private:
  order kind_ = order::row_major;
  bool has_strides_ = false;
  extents<N> strides_;
};

/// A parameter of that type, from which N is not deduced.
template <std::size_t N>
using strides_or_order = std::type_identity_t<adapted_order<N>>;

/// Throws `shape_error` unless the layout stays within a container of that size.
void check_within_container(const layout& elements, std::size_t size);

/// Throws `shape_error` if the layout has more elements than that.
void check_enough_elements(const layout& elements, std::size_t size);

template <class Space, std::size_t N, class T>
ndview<T, N, Space> borrowed_view(T* first, const layout& elements,
                                  std::shared_ptr<const void> owner) {
  return access::make_view<ndview<T, N, Space>>(
      borrow(kind_of<Space>, first, elements, dtype_of<T>, std::move(owner)), first, elements);
}

inline std::shared_ptr<const void> owner_under(no_ownership, const void*, std::size_t) {
  return nullptr;
}

template <class T>
std::shared_ptr<const void> owner_under(acquire_ownership, const T* pointer, std::size_t size) {
  return {const_cast<T*>(pointer),
          [size](T* block) { std::allocator<T>().deallocate(block, size); }};
}

}  // namespace detail

namespace native {

/// Views the elements of a vector, `std::array`, span or C array, or those at a pointer, which is
/// the address of element (0, ..., 0). They are in `Space`: by default the host, or that of a
/// vector's allocator. Strides count elements, and an `order` may take their place.
///
/// An rvalue container is moved into the view. `owner` is released after the last view and its
/// queued work. With neither, the caller keeps the memory alive, and does not resize the container.
/// Throws `shape_error` if a container is too small, and `interop_error` if the address is null,
/// misaligned or not in `Space`. A `bool` byte other than 0 is true.
template <class Space = void, detail::adaptable Source, detail::integer_range R>
auto adapt(Source&& source, const R& shape,
           const detail::strides_or_order<detail::length_of<R>>& strides = order::row_major,
           std::shared_ptr<const void> owner = nullptr) {
  using plain = std::remove_cvref_t<Source>;
  using where = typename detail::adapted_space<Space, plain>::type;
  if constexpr (std::is_pointer_v<plain>) {
    return detail::borrowed_view<where, detail::length_of<R>>(
        source, strides.of(detail::to_extents(shape), sizeof(*source)), std::move(owner));
  } else if constexpr (!std::contiguous_iterator<decltype(std::begin(source))>) {
    static_assert(std::is_pointer_v<plain>,
                  "adapt needs contiguous elements: copy them into a std::vector, of std::uint8_t "
                  "for bool");
  } else {
    detail::check_within_container(
        strides.of(detail::to_extents(shape), sizeof(*std::data(source))), std::size(source));
    if constexpr (std::is_lvalue_reference_v<Source>) {
      return ndcuda::adapt<where>(std::data(source), shape, strides, std::move(owner));
    } else {
      const auto kept = std::make_shared<std::pair<plain, std::shared_ptr<const void>>>(
          std::forward<Source>(source), std::move(owner));
      return ndcuda::adapt<where>(std::data(kept->first), shape, strides, kept);
    }
  }
}

template <class Space = void, detail::adaptable Source, std::size_t N>
auto adapt(Source&& source, const detail::braced<N>& shape,
           const detail::strides_or_order<N>& strides = order::row_major,
           std::shared_ptr<const void> owner = nullptr) {
  return ndcuda::adapt<Space>(std::forward<Source>(source), detail::to_extents(shape), strides,
                              std::move(owner));
}

/// All of a container, as a vector.
template <class Space = void, class Container>
  requires detail::plain_range<std::remove_cvref_t<Container>>
auto adapt(Container&& container) {
  const extents<1> shape = {std::size(container)};
  return ndcuda::adapt<Space>(std::forward<Container>(container), shape);
}

/// xtensor's form for a pointer to `size` elements. With no shape, they are a vector.
template <class Space = space::host, class T, detail::ownership Tag, detail::integer_range R>
auto adapt(T* pointer, std::size_t size, Tag tag, const R& shape,
           const detail::strides_or_order<detail::length_of<R>>& strides = order::row_major) {
  static_assert(std::same_as<Tag, no_ownership> || std::same_as<Space, space::host>,
                "std::allocator frees only host memory: give adapt(pointer, shape, strides, "
                "owner) a shared_ptr with a deleter");
  auto owner = detail::owner_under(tag, pointer, size);
  detail::check_enough_elements(strides.of(detail::to_extents(shape), sizeof(T)), size);
  return ndcuda::adapt<Space>(pointer, shape, strides, std::move(owner));
}

template <class Space = space::host, class T, detail::ownership Tag, std::size_t N>
auto adapt(T* pointer, std::size_t size, Tag tag, const detail::braced<N>& shape,
           const detail::strides_or_order<N>& strides = order::row_major) {
  return ndcuda::adapt<Space>(pointer, size, tag, detail::to_extents(shape), strides);
}

template <class Space = space::host, class T, detail::ownership Tag>
auto adapt(T* pointer, std::size_t size, Tag tag) {
  return ndcuda::adapt<Space>(pointer, size, tag, extents<1>{size});
}

}  // namespace native
}  // namespace ndcuda
