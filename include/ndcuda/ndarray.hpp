// Arrays that own their elements.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/nested_list.hpp"
#include "ndcuda/ndview.hpp"

namespace ndcuda {
namespace detail {

/// As `write_through`, but also between the CPU and the GPU.
template <stored A, argument E>
void copy_into(A& destination, const E& source) {
  if constexpr (same_side<space_of<A>, space_of<E>>) {
    write_through(destination, source);
  } else {
    transfer(assignment_into(destination, source), kind_of<space_of<A>>, kind_of<space_of<E>>);
  }
}

template <class A, class E>
constexpr bool check_owner_rank() {
  static_assert(ranks_may_match(rank_of<A>, rank_of<E>),
                "an array takes the shape of its value, so their ranks must match: use "
                "nd::broadcast, or nd::copy to fill the array as it is");
  return ranks_may_match(rank_of<A>, rank_of<E>);
}

/// A range given to a constructor could be meant as values, if they are of the array's type.
template <class T, class R>
constexpr bool check_is_shape() {
  constexpr bool is_shape =
      integer_range<R> && (!is_same<item_t<R>, T> || is_one_of<T, std::size_t, std::int64_t>);
  static_assert(is_shape,
                "this range could be a shape or values: write from_shape(range) for a shape, or "
                "nd::adapt(range) for values");
  return is_shape;
}

/// The header for another library's arrays gives this a `copy_to<Space>(x)`.
template <class X>
struct foreign_array {};

}  // namespace detail

/// An N-dimensional array with value semantics: copying it copies its elements.
///
/// Assigning the same shape keeps the storage that a view, export or graph shares. Swapping and
/// assigning another shape rebind the array, and leave its views with the old storage.
template <class T, std::size_t N, class Space>
class NDCUDA_NODISCARD ndarray : public detail::bases::operand_base<ndarray<T, N, Space>> {
  static_assert(detail::check_parameters<T, N, Space>());
  using braces = typename detail::braces_of<T, N>::type;

 public:
  /// Holds no storage.
  ndarray() = default;
  ~ndarray() = default;

  /// Allocates uninitialised elements.
  static ndarray from_shape(const detail::integer_list<N>& shape, order kind = order::row_major) {
    detail::check_shape("from_shape", shape.values);
    return allocated(detail::dense_layout(shape.values, kind, sizeof(T)), kind);
  }

  /// Takes the shape and values in the braces.
  ndarray(braces values)
    requires(N > 0)
  {
    *this = values;
  }

  /// As `from_shape`. Braces are a shape only where they cannot be values: at a fixed rank above 1.
  template <detail::plain_range R>
  explicit ndarray(const R& shape) {
    if constexpr (detail::check_is_shape<T, R>()) *this = from_shape(shape);
  }
  template <std::size_t K>
    requires(N > 1 && K == N)
  explicit ndarray(const detail::braced<K>& shape) : ndarray(shape, order::row_major) {}

  template <detail::integer_range R>
  explicit ndarray(const R& shape, order kind) : ndarray(from_shape(shape, kind)) {}
  template <std::size_t K>
  explicit ndarray(const detail::braced<K>& shape, order kind)
      : ndarray(detail::to_extents(shape), kind) {}

  /// An array of that shape, filled with a value.
  template <detail::integer_range R, detail::scalar S>
  explicit ndarray(const R& shape, S value, order kind = order::row_major) : ndarray(shape, kind) {
    *this = value;
  }
  template <std::size_t K, detail::scalar S>
  explicit ndarray(const detail::braced<K>& shape, S value, order kind = order::row_major)
      : ndarray(detail::to_extents(shape), value, kind) {}

  /// A rank-0 array of one value.
  template <detail::scalar S>
    requires(detail::ranks_may_match(N, 0))
  ndarray(S value) {
    *this = value;
  }

  /// Evaluates into a new row-major array, converting the elements.
  template <operand E>
    requires(!std::is_base_of_v<ndarray, E>)
  explicit(!detail::ranks_may_match(E::rank, N)) ndarray(const E& value) {
    *this = value;
  }

  /// With <ndcuda/xtensor.hpp>, copies the values of any xtensor expression.
  template <class X>
    requires requires(const X& x) { detail::foreign_array<X>::template copy_to<Space>(x); }
  explicit ndarray(const X& values)
      : ndarray(detail::foreign_array<X>::template copy_to<Space>(values)) {}

  /// A copy has the same order and strides, and elements of its own.
  ndarray(const ndarray& other) : order_(other.order_) {
    if (!detail::access::owner(other)) return;
    ndarray fresh = allocated(detail::layout_of(other), order_, detail::allocate_result);
    detail::copy_into(fresh, other);
    swap(*this, fresh);
  }
  ndarray(ndarray&& other) noexcept { swap(*this, other); }

  ndarray& operator=(const ndarray& other) & {
    if (!detail::access::owner(other)) {
      ndarray none;
      none.order_ = order_;
      replace_with(none);
    } else if (this != &other) {
      assign(other, other.shape());
    }
    return *this;
  }

  /// Takes the other's storage, unless that would detach a view, export or graph from an array of
  /// the same shape and GPU, and none shares the other's. Then it copies the elements.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): that copy is a statement
  ndarray& operator=(ndarray&& other) & {
    const bool copies =
        holds(other.shape()) &&
        detail::must_copy_to_move(detail::access::owner(*this), detail::access::owner(other));
    if (copies) detail::copy_into(*this, other);
    ndarray taken(std::move(other));
    if (!copies) replace_with(taken);
    return *this;
  }

  /// Evaluates into this array, converting the elements. It takes the shape of the value.
  template <operand E>
    requires(!std::is_base_of_v<ndarray, E>)
  ndarray& operator=(const E& value) & {
    detail::check_same_processor<Space, detail::space_of<E>>();
    if constexpr (detail::check_owner_rank<ndarray, E>())
      assign(value, detail::at_rank<N>("assignment", value.shape()));
    return *this;
  }

  /// Fills the array.
  template <detail::scalar S>
  ndarray& operator=(S value) & {
    assign(value, shape());
    return *this;
  }

  /// Takes the shape and values in the braces.
  ndarray& operator=(braces values) &
    requires(N > 0)
  {
    extents<N> lengths;
    if constexpr (N == dynamic_rank) {
      lengths = detail::nested_values<T>(values).shape();
    } else {
      detail::find_extents<T, N>(values, lengths.data());
    }
    auto staged = ndarray<T, N, space::host>::from_shape(lengths);
    if constexpr (N == dynamic_rank) {
      detail::nested_values<T>(values).flatten(lengths, staged.data());
    } else {
      detail::flatten_list<T, N>(values, lengths.data(), staged.data());
    }
    assign(staged, lengths);
    return *this;
  }

  /// The only temporary that may be written is `filter(a, mask)`, which passes that on to `a`.
  template <detail::argument E>
  void operator=(const E& value) && {  // NOLINT(misc-unconventional-assign-operator)
    detail::write_temporary(*this, value);
  }

  /// Exchanges the storage. No element moves.
  friend void swap(ndarray& a, ndarray& b) noexcept {
    a.note_rebinding();
    b.note_rebinding();
    detail::access::exchange(a.elements_, b.elements_);
    std::swap(a.order_, b.order_);
  }

  /// Takes a shape, and an order if one is given. If the array is not pitched and the number of
  /// elements stays, they keep their places in memory. Otherwise they are new and uninitialised.
  void resize(const detail::integer_list<N>& shape) & { resize(shape, order_); }
  void resize(const detail::integer_list<N>& shape, order kind) & {
    if (holds(shape.values) && kind == order_) return;
    detail::check_shape("resize", shape.values);
    lay_out(detail::dense_layout(shape.values, kind, sizeof(T)), kind);
  }

  /// Takes another shape of as many elements, with at most one -1. They keep their places in
  /// memory, except that a pitched array moves them to new storage, in row-major order.
  ndarray& reshape(const detail::integer_list<N>& shape) & {
    extents<N> wanted = shape.values;
    detail::resolve_reshape(this->shape(), wanted);
    if (order_ == order::pitched && detail::access::owner(*this)) {
      using reshaped = expr<T, N, Space>;
      assign(reshaped(*this).reshape(wanted), wanted);
    } else {
      if (detail::element_count(wanted) != 0)
        detail::check_has_storage("reshape", detail::access::owner(*this));
      resize(wanted);
    }
    return *this;
  }
  ndarray reshape(const detail::integer_list<N>& shape) && { return std::move(reshape(shape)); }

  /// These are as for `ndview`, but a const array gives const elements.
  const extents<N>& shape() const noexcept { return elements_.shape(); }
  using detail::bases::operand_base<ndarray>::shape;
  const extents<N>& strides() const noexcept { return elements_.strides(); }
  T* data() noexcept { return elements_.data(); }
  const T* data() const noexcept { return elements_.data(); }

  template <detail::scalar S>
  void fill(S value) & {
    *this = value;
  }
  template <detail::scalar S>
  void fill(S value) && {
    detail::write_temporary(*this, value);
  }

 private:
  friend struct detail::access;
  using view_type = ndview<T, N, Space>;

  static ndarray allocated(const detail::layout& elements, order kind,
                           decltype(detail::allocate_array)& source = detail::allocate_array) {
    auto [owner, data] = source(detail::kind_of<Space>, elements, detail::dtype_of<T>);
    ndarray result;
    result.bind(std::move(owner), static_cast<T*>(data), elements, kind);
    return result;
  }

  /// For a statement or copy that fills it at once. The shape is some operand's.
  static ndarray for_result(detail::int_span shape, order kind) {
    return allocated(detail::dense_layout(shape, kind, sizeof(T)), kind, detail::allocate_result);
  }

  void bind(detail::storage_ptr owner, T* first, const detail::layout& elements, order kind) {
    auto made = detail::access::make_view<view_type>(std::move(owner), first, elements);
    detail::access::exchange(elements_, made);
    order_ = kind;
  }

  /// As `resize`. Unless `kind` is pitched, the strides must leave no gaps, in any order of axes.
  void lay_out(const detail::layout& elements, order kind) {
    const detail::storage_ptr& owner = detail::access::owner(*this);
    if (owner && this->size() == detail::element_count(elements.extents()) &&
        order_ != order::pitched && kind != order::pitched) {
      note_rebinding();
      bind(owner, data(), elements, kind);
    } else {
      ndarray fresh = allocated(elements, kind);
      replace_with(fresh);
    }
  }

  bool holds(const extents<N>& wanted) const {
    return detail::access::owner(*this) && shape() == wanted;
  }

  template <class E>
  void assign(const E& value, const extents<N>& wanted) {
    if (holds(wanted)) {
      detail::copy_into(*this, value);
      return;
    }
    ndarray fresh = for_result(wanted, order_);
    detail::copy_into(fresh, value);
    replace_with(fresh);
  }

  void replace_with(ndarray& other) noexcept {
    swap(*this, other);
    detail::note_replacement(detail::access::owner(other));
  }

  void note_rebinding() noexcept {
    detail::binding bound = detail::access::binding_of(elements_);
    bound.rest = std::as_writable_bytes(std::span(&order_, 1));
    bound.is_array = true;
    detail::note_rebinding(bound);
  }

  view_type elements_;
  order order_ = order::row_major;  // kept when another shape is assigned
};

template <operand E>
ndarray(const E&)
    -> ndarray<typename E::value_type, E::rank, detail::home_space<typename E::space_type>>;

/// In GPU memory.
template <class T, std::size_t N = dynamic_rank>
using device_ndarray = ndarray<T, N, space::device>;
/// In ordinary memory. It needs no GPU.
template <class T, std::size_t N = dynamic_rank>
using host_ndarray = ndarray<T, N, space::host>;
/// In page-locked memory, for quick transfers. Work on it runs on the CPU.
template <class T, std::size_t N = dynamic_rank>
using pinned_ndarray = ndarray<T, N, space::pinned>;
/// In unified memory. Work on it mostly runs on the GPU, and the CPU can reach its elements.
template <class T, std::size_t N = dynamic_rank>
using managed_ndarray = ndarray<T, N, space::managed>;

}  // namespace ndcuda
