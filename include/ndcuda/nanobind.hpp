// Lets functions bound with nanobind take PyTorch, CuPy, JAX and NumPy arrays as views, and return
// arrays, views and expressions, with no copy. docs/interop.md has the rules for streams.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ndcuda/any_view.hpp"
#include "ndcuda/copy.hpp"
#include "ndcuda/detail/python/arguments.hpp"

namespace ndcuda::detail::python {

using nb::detail::const_name;

template <class T>
constexpr auto type_label() {
  constexpr auto bits = const_name<8 * sizeof(T)>();
  if constexpr (std::is_same_v<T, bool>) {
    return const_name("bool");
  } else if constexpr (std::is_integral_v<T>) {
    return const_name<std::is_signed_v<T>>("int", "uint") + bits;
  } else if constexpr (is_complex<kernel_t<T>>) {
    return const_name("complex") + bits;
  } else {
    return const_name<std::is_same_v<T, bfloat16>>("bfloat", "float") + bits;
  }
}

template <std::size_t N>
constexpr auto rank_label() {
  if constexpr (N == dynamic_rank) {
    return const_name("");
  } else {
    return const_name(", ndim=") + const_name<N>();
  }
}

/// How a signature shows an array.
template <class T, std::size_t N, class Space>
constexpr auto array_label() {
  constexpr memory_kind kind = kind_of<Space>;
  return const_name("Array[dtype=") + type_label<std::remove_const_t<T>>() + rank_label<N>() +
         const_name(", space='") +
         const_name<runs_on_gpu(kind)>(const_name<kind == memory_kind::device>("device", "managed"),
                                       const_name<kind == memory_kind::host>("host", "pinned")) +
         const_name<std::is_const_v<T>>("']", "', writable=True]");
}

/// Converts results.
struct result_caster {
  template <class Result>
  static nb::handle from_cpp(Result&& result, nb::rv_policy, nb::detail::cleanup_list*) noexcept {
    return translating_errors([&result] {
      const any_view view = [&result]() -> any_view {
        if constexpr (is_expr<std::remove_cvref_t<Result>>) {
          return eval(result);
        } else {
          return result;
        }
      }();
      const any_array& array = any_view_access::contents(view);
      check_has_storage("returning an array", array.owner);
      include_current_stream(array, use::write);  // const or not, a raw kernel may be filling it
      return make_array_object(array);
    });
  }
};

// NOLINTBEGIN(readability-identifier-naming): nanobind looks up Value, Name and Cast

/// Converts results and parameters. `Wanted` is null for a view that takes anything.
template <class View, const view_request* Wanted>
class view_caster : public result_caster {
 public:
  using Value = View;
  template <class>
  using Cast = View;

  bool from_python(nb::handle source, std::uint32_t flags,
                   nb::detail::cleanup_list* cleanup) noexcept {
    return argument_.load(source, flags, cleanup, Wanted);
  }

  template <class>
  bool can_cast() const noexcept {
    return argument_.is_suitable();
  }

  explicit operator View() const {
    const any_array& array = argument_.array();
    if constexpr (std::is_same_v<View, any_view>) {
      return any_view_access::make(array);
    } else {
      using pointer = decltype(std::declval<View>().data());
      return access::make_view<View>(array.owner, static_cast<pointer>(array.data), array.elements);
    }
  }

 private:
  array_argument argument_;
};

/// Owners and expressions can only be results, since a parameter would need a copy.
template <class A>
struct result_only_caster : result_caster {
  using Value = A;
  static constexpr auto Name =
      array_label<typename A::value_type, A::rank, home_space<typename A::space_type>>();
  template <class>
  using Cast = A;

  bool from_python(nb::handle, std::uint32_t, nb::detail::cleanup_list*) noexcept {
    static_assert(!operand<A>, "a bound function takes views, such as nd::device_view<float, 2>");
    return false;
  }
  explicit operator A() const;
};

}  // namespace ndcuda::detail::python

namespace nanobind::detail {

template <>
struct type_caster<ndcuda::any_view>
    : ndcuda::detail::python::view_caster<ndcuda::any_view, nullptr> {
  static constexpr auto Name = const_name("Array");
};

template <class T, std::size_t N, class Space>
struct type_caster<ndcuda::ndview<T, N, Space>>
    : ndcuda::detail::python::view_caster<ndcuda::ndview<T, N, Space>,
                                          &ndcuda::detail::request_for<T, N, Space>> {
  static constexpr auto Name = ndcuda::detail::python::array_label<T, N, Space>();
};

template <class T, std::size_t N, class Space>
struct type_caster<ndcuda::ndarray<T, N, Space>>
    : ndcuda::detail::python::result_only_caster<ndcuda::ndarray<T, N, Space>> {};

template <class T, std::size_t N, class Space>
struct type_caster<ndcuda::reshaped_view<T, N, Space>>
    : ndcuda::detail::python::result_only_caster<ndcuda::reshaped_view<T, N, Space>> {
  static constexpr auto Name = ndcuda::detail::python::array_label<T, N, Space>();
};

template <class T, std::size_t N, class Space>
struct type_caster<ndcuda::expr<T, N, Space>>
    : ndcuda::detail::python::result_only_caster<ndcuda::expr<T, N, Space>> {};

// NOLINTEND(readability-identifier-naming)

}  // namespace nanobind::detail
