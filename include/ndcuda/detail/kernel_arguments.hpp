// Turns the arguments of a call into what a custom kernel receives, and into its uses of storage.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/kernel_handle.hpp"
#include "ndcuda/program.hpp"

namespace ndcuda::detail {

/// A parameter in a `kernel`'s signature.
struct declared_parameter {
  type_code code;
  std::size_t bytes;
  const char* handle_type = nullptr;
};

/// Storage that an argument reaches. As a `value`, which is a handle, it reaches all of the owner.
struct kernel_operand {
  array_ref array;
  use what = use::read;
  passing how = passing::value;
  int position = 0;
};

struct kernel_arguments {
  void** values;
  std::span<const kernel_operand> operands;
  std::span<const declared_parameter> parameters;
};

[[noreturn]] void throw_does_not_fit(int position, long double value, dtype type);

/// Throws unless the argument for a `kernel_view` has its rank.
void check_argument_rank(int position, int_span shape, std::size_t rank);

/// Converts a number, and throws if more than its precision would be lost.
template <class T, class A>
T checked_number(const A& value, int position) {
  if constexpr (std::is_same_v<T, A>) {
    return value;
  } else if constexpr (is_complex<kernel_t<T>>) {
    using R = typename T::value_type;
    if constexpr (is_complex<kernel_t<A>>) {
      return {checked_number<R>(value.real(), position), checked_number<R>(value.imag(), position)};
    } else {
      return checked_number<R>(value, position);
    }
  } else if constexpr (is_complex<kernel_t<A>>) {
    static_assert(!is_complex<kernel_t<A>>, "a complex argument does not convert to a real one");
  } else if constexpr (std::is_integral_v<T>) {
    static_assert(std::is_integral_v<A>,
                  "the kernel takes an integer, and a floating argument would be cut: cast it");
    const auto converted = static_cast<T>(value);
    if (static_cast<A>(converted) != value || (converted > T{}) != (value > A{})) {
      throw_does_not_fit(position, static_cast<long double>(value), dtype_of<T>);
    }
    return converted;
  } else {
    const auto converted = static_cast<T>(value);
    const auto wide = static_cast<choose_t<is_same<A, long double>, A, double>>(value);
    if (std::isinf(static_cast<double>(converted)) && !std::isinf(wide)) {
      throw_does_not_fit(position, wide, dtype_of<T>);
    }
    return converted;
  }
}

/// Such as `long double`, an unscoped enum or a `std::integral_constant`.
template <class A>
concept promotes_to_number =
    !operand<A> && requires(const A& value) { requires std::is_arithmetic_v<decltype(+value)>; };

/// An argument for a parameter of type P: here a number, enum or struct.
template <class P>
struct passed {
  static_assert(std::is_trivially_copyable_v<P> && !std::is_reference_v<P>,
                "a kernel's parameter must be a number, a trivially copyable struct, a texture or "
                "surface, a pointer, or an nd::kernel_view; the last two take arrays and views");
  static constexpr std::size_t operand_count = 0;
  static constexpr declared_parameter declared = {value_code<P>(), sizeof(P)};

  template <class A>
  passed(const A& value, int position) : bits(converted(value, position)) {}

  template <class A>
  static P converted(const A& value, int position) {
    static_assert(!operand<A>,
                  "the kernel takes a value here, not an array: use item(), or declare a pointer");
    if constexpr (element<P> && element<A>) {
      return checked_number<P>(value, position);
    } else if constexpr (element<P> && promotes_to_number<A>) {
      return checked_number<P>(+value, position);
    } else {
      static_assert(std::is_convertible_v<const A&, P> || operand<A>,
                    "the argument does not convert to the kernel's parameter");
      return value;
    }
  }

  void list(kernel_operand*& /*next*/) const {}

  P bits;
};

template <class P>
  requires is_kernel_handle<P>
struct passed<P> {
  using traits = kernel_handle<P>;
  using bits_type = decltype(traits::bits(std::declval<const P&>()));
  using touch_list = decltype(traits::touches(std::declval<const P&>()));
  static constexpr std::size_t operand_count = std::tuple_size_v<touch_list>;
  static constexpr declared_parameter declared = {{}, sizeof(bits_type), traits::device_type};

  passed(const P& handle, int place)
      : bits(traits::bits(handle)), touched(traits::touches(handle)), position(place) {}

  void list(kernel_operand*& next) const {
    for (const touched_storage& each : touched) {
      *next++ = {
          {&each.memory, nullptr, dtype::uint8, {}, {}}, each.what, passing::value, position};
    }
  }

  bits_type bits;
  touch_list touched;
  int position;
};

/// What a pointer and a `kernel_view` share. T is const if the kernel only reads.
template <class T, passing How>
struct passed_array {
  using value_type = std::remove_const_t<T>;
  static_assert(element<value_type>,
                "a kernel's pointer or kernel_view must be to an element type of nd arrays");
  static constexpr std::size_t operand_count = 1;

  static constexpr type_code code(std::size_t rank) {
    return code_of_elements<kernel_t<T>>(How, std::is_const_v<T>, rank);
  }

  template <class A>
  T* take(A& array, int position) {
    static_assert(stored<A>,
                  "the kernel takes an array or view here: use nd::eval for an expression, and "
                  "nd::adapt for a pointer");
    if constexpr (stored<A>) {
      static_assert(!std::is_same_v<space_of<A>, space::host>,
                    "a kernel cannot reach host memory: use nd::to_device");
      static_assert(dtype_of<value_of<A>> == dtype_of<value_type>,
                    "the array's elements are not of the kernel's type: use nd::eval(nd::cast<T>)");
      static_assert(std::is_const_v<T> || is_writable<A>,
                    "the array is read-only, but the kernel may write it: if it only reads, say "
                    "const in its signature");
      used = {access::ref(array), std::is_const_v<T> ? use::read : use::write, How, position};
    }
    return static_cast<T*>(used.array.data);
  }

  void list(kernel_operand*& next) const {
    if (used.array.owner != nullptr) *next++ = used;
  }

  kernel_operand used;
};

template <class T>
struct passed<T*> : passed_array<T, passing::pointer> {
  static constexpr declared_parameter declared = {passed::code(0), sizeof(T*)};

  template <class A>
  passed(A& array, int position) {
    if constexpr (!std::is_null_pointer_v<A>) bits = this->take(array, position);
  }

  T* bits = nullptr;
};

template <class T, std::size_t N>
struct passed<kernel_view<T, N>> : passed_array<T, passing::view> {
  static constexpr declared_parameter declared = {passed::code(N), sizeof(kernel_view<T, N>)};

  template <class A>
  passed(A& array, int position) {
    static_assert(!stored<A> || ranks_may_match(rank_of<A>, N),
                  "the array's rank is not the kernel_view's");
    T* const data = this->take(array, position);
    if constexpr (rank_of<A> == dynamic_rank) check_argument_rank(position, array.shape(), N);
    bits = {data, this->used.array.shape.data(), this->used.array.strides.data()};
  }

  kernel_view<T, N> bits;
};

template <class... Parameters>
inline constexpr std::array<declared_parameter, sizeof...(Parameters)> declared_list = {
    passed<Parameters>::declared...};

/// Calls `receive` with the `kernel_arguments`, which last until it returns.
template <class... Parameters, class Receive, class... Arguments>
void with_arguments(const Receive& receive, Arguments&... arguments) {
  static_assert(sizeof...(Arguments) == sizeof...(Parameters),
                "give one argument for each parameter in the kernel's signature");
  if constexpr (sizeof...(Arguments) == sizeof...(Parameters)) {
    const auto gather = [&](passed<Parameters>&&... each) {
      std::array<kernel_operand, (passed<Parameters>::operand_count + ... + 0)> operands;
      kernel_operand* end = operands.data();
      (each.list(end), ...);
      void* values[] = {static_cast<void*>(&each.bits)..., nullptr};
      receive(kernel_arguments{values, {operands.data(), end}, declared_list<Parameters...>});
    };
    [&]<int... I>(std::integer_sequence<int, I...>) {
      gather(passed<Parameters>(arguments, I + 1)...);
    }(std::make_integer_sequence<int, sizeof...(Parameters)>{});
  }
}

}  // namespace ndcuda::detail
