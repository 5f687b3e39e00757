// Uniform access to what arrays, views, expressions and scalars hold.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/binding.hpp"
#include "ndcuda/detail/core.hpp"
#include "ndcuda/detail/held_node.hpp"
#include "ndcuda/detail/integer_list.hpp"
#include "ndcuda/detail/operation.hpp"
#include "ndcuda/operand.hpp"

namespace ndcuda::detail {

template <class S>
concept scalar = element<std::remove_cvref_t<S>>;

/// T, in a template over `Parameter`. Named directly, every file would pay to instantiate it.
template <class T, class Parameter>
using when_used = choose_t<std::is_void_v<Parameter>, void, T>;

/// What may stand in an expression.
template <class A>
concept argument = operand<A> || scalar<A>;

template <class A>
struct argument_traits {
  using value_type = A;
  using space_type = space::any;
  static constexpr std::size_t rank = 0;
};
template <operand A>
struct argument_traits<A> {
  using value_type = typename A::value_type;
  using space_type = typename A::space_type;
  static constexpr std::size_t rank = A::rank;
};

template <class A>
using value_of = typename argument_traits<std::remove_cvref_t<A>>::value_type;
template <class A>
using space_of = typename argument_traits<std::remove_cvref_t<A>>::space_type;
template <class A>
inline constexpr std::size_t rank_of = argument_traits<std::remove_cvref_t<A>>::rank;

template <class T, std::size_t N, class Space>
constexpr bool check_parameters() {
  static_assert(element<T>,
                "elements must be bool, an integer, nd::half, nd::bfloat16, float, double or "
                "std::complex of float or double: use double for long double, and for a struct an "
                "array for each member");
  static_assert(rank_may_fit(N, max_rank), "the rank must be at most 16");
  static_assert(memory_space<Space>,
                "the space must be nd::space::device, host, pinned or managed");
  return true;
}

/// Whether a node may have a `deferred_slice` in it.
enum class slicing : bool { applied, deferred };

/// The one friend of the handle classes.
struct access {
  template <class A>
  static auto& view(A& array) {
    if constexpr (is_array<std::remove_const_t<A>>) {
      return array.elements_;
    } else if constexpr (is_indirect<std::remove_const_t<A>>) {
      return array.first_;
    } else {
      return array;
    }
  }

  /// Unlike the `data()` of a port's array, it never waits.
  template <class A>
  static auto* first_element(const A& array) {
    if constexpr (is_indirect<A>) {
      return array.data();
    } else {
      return view(array).data_;
    }
  }

  template <class A>
  static const storage_ptr& owner(const A& array) {
    return view(array).owner_;
  }

  template <class A>
  static array_ref ref(const A& array) {
    if constexpr (is_indirect<A>) {
      return strided_ref(ref(array.first_), array.place_);
    } else {
      const auto& elements = view(array);
      return {&elements.owner_, const_cast<value_of<A>*>(elements.data_), dtype_of<value_of<A>>,
              elements.shape_, elements.strides_};
    }
  }

  template <slicing Form = slicing::applied, class A>
  static node_ptr node(const A& value) {
    if constexpr (is_indirect<A>) {
      return placed_node(ref(value.first_), value.place_);
    } else if constexpr (stored<A>) {
      return array_node(ref(value));
    } else if constexpr (is_expr<A>) {
      return Form == slicing::deferred ? value.node_.deferred() : value.node_.current();
    } else {
      return scalar_node(dtype_of<A>, &value, {});
    }
  }

  /// `base` is where the layout's offset counts from.
  template <class View, class T>
  static View make_view(storage_ptr owner, T* base, const layout& elements) {
    View result;
    result.owner_ = std::move(owner);
    result.data_ = element_count(elements.extents()) == 0 ? base : base + elements.offset;
    copy_axes(elements.extents(), result.shape_);
    copy_axes(elements.steps(), result.strides_);
    return result;
  }

  template <class A>
  static const auto& placement_of(const A& indirect) {
    return indirect.place_;
  }

  template <class View, class First, class Placement>
  static View make_indirect(const First& first, Placement place) {
    return View(first, std::move(place));
  }

  template <class View>
  static binding binding_of(View& elements) {
    binding bound = {&elements.owner_, static_cast<void*>(&elements.data_), elements.shape_,
                     elements.strides_};
    if constexpr (View::rank == dynamic_rank)
      bound.lengths = {&elements.shape_.size_, &elements.strides_.size_};
    return bound;
  }

  /// A swap of views that no capture sees.
  template <class View>
  static void exchange(View& a, View& b) noexcept {
    a.owner_.swap(b.owner_);
    std::swap(a.data_, b.data_);
    std::swap(a.shape_, b.shape_);
    std::swap(a.strides_, b.strides_);
  }

  template <class Array>
  static void replace(Array& array, Array& fresh) noexcept {
    array.replace_with(fresh);
  }

  /// See `ndarray::lay_out`.
  template <class Array>
  static void lay_out(Array& array, const layout& elements, order kind = order::row_major) {
    array.lay_out(elements, kind);
  }

  template <use What, class Handle>
  static decltype(auto) element_at(const Handle& handle, std::int64_t position) {
    return handle.template element_at<What>(position);
  }

  template <class Array>
  static Array for_result(int_span shape, order kind = order::row_major) {
    return Array::for_result(shape, kind);
  }

  template <class Array>
  static order order_of(const Array& array) {
    return array.order_;
  }

  template <class Array>
  static bool holds(const Array& array, const extents<Array::rank>& shape) {
    return array.holds(shape);
  }

  template <class Expr>
  static Expr make_expr(node_ptr value) {
    return Expr(std::move(value));
  }

  template <class Expr>
  static void watch(const Expr& reduction, const full_expression& caller) {
    caller.watch(reduction.node_);
  }
};

/// Whether `access::ref` can describe it.
template <array_or_view A>
bool has_strides([[maybe_unused]] const A& array) {
  if constexpr (is_indirect<A>) {
    return !access::placement_of(array).map;
  } else {
    return true;
  }
}

template <stored A>
layout layout_of(const A& array) {
  return {array.shape(), array.strides()};
}

template <class T, scalar S>
node_ptr scalar_node_as(S value, int_span shape = {}) {
  static_assert(!is_complex<kernel_t<S>> || is_complex<kernel_t<T>> || is_same<T, bool>,
                "a complex value does not convert to a real one: use nd::real or nd::abs");
  const auto converted = convert<kernel_t<T>>(to_kernel(value));
  return scalar_node(dtype_of<T>, &converted, shape);
}

/// The node for an argument, converted to T.
template <class T, slicing Form = slicing::applied, argument A>
node_ptr node_as(const A& value) {
  if constexpr (scalar<A>) {
    return scalar_node_as<T>(value);
  } else {
    return converted_node<T, value_of<A>>(access::node<Form>(value));
  }
}

template <operand E>
value_of<E> item_of(const E& value) {
  value_of<E> item{};
  read_item(access::node(value), kind_of<space_of<E>>, &item);
  return item;
}

/// Throws unless the shape has no axes.
void check_is_condition(int_span shape);

template <operand E>
bool truth_of(const E& value) {
  if constexpr (E::rank == dynamic_rank) check_is_condition(value.shape());
  return item_of(value);
}

template <class... Spaces>
constexpr void check_same_processor() {
  static_assert(same_processor<Spaces...>,
                "device operands and CPU operands (host, pinned) do not mix: move one with "
                "nd::copy, nd::to_device or nd::to_host");
}

}  // namespace ndcuda::detail
