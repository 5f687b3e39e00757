// Your own CUDA source, compiled at run time. See docs/kernels.md.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "ndcuda/copy.hpp"
#include "ndcuda/detail/ops/type_code.hpp"
#include "ndcuda/error.hpp"

struct CUlib_st;  // cudaLibrary_t points to one

namespace ndcuda {
namespace detail {

class program_state;
class kernel_state;

/// The code of a number or struct. `std::complex` counts as the kernels' own complex type.
template <class T>
constexpr type_code value_code() {
  if constexpr (element<T>) {
    return code_of<kernel_t<T>>::value;
  } else {
    return code_of<T>::value;
  }
}

/// Whether a T is only the address of its elements, as a span or mdspan is.
template <class T>
inline constexpr bool refers_to_elements = std::ranges::view<T> || std::ranges::borrowed_range<T> ||
                                           requires(const T& value) { value.data_handle(); };
template <class T>
inline constexpr bool refers_to_elements<std::initializer_list<T>> = true;

/// A range, such as a span or vector, whose elements lie together outside it.
template <class T>
concept packed_elsewhere =
    std::ranges::contiguous_range<const T> && std::ranges::sized_range<const T> &&
    (refers_to_elements<T> || !std::is_trivially_copyable_v<T>);

/// What a nest of C arrays and `std::array`s holds.
template <class T>
struct innermost : std::remove_cv<T> {};
template <class T, std::size_t N>
struct innermost<T[N]> : innermost<std::remove_cv_t<T>> {};
template <class T, std::size_t N>
struct innermost<std::array<T, N>> : innermost<std::remove_cv_t<T>> {};

/// The host's side of a copy to or from a variable.
struct symbol_value {
  type_code element;
  std::size_t bytes;
  bool may_be_short = false;
  bool may_fill_struct = false;  ///< As four floats do a float4.
};

template <class T>
constexpr symbol_value symbol_value_of() {
  using E = typename innermost<T>::type;
  static_assert(std::is_trivially_copyable_v<E> && !std::is_pointer_v<E> && !refers_to_elements<E>,
                "a symbol's value must be a number or a trivially copyable struct; write_symbol "
                "also takes an nd array, or a contiguous range of such values");
  return {value_code<E>(), sizeof(T), false, !std::is_same_v<E, T>};
}

}  // namespace detail

/// How a `program` is compiled.
struct program_options {
  std::vector<std::string> defines{};  ///< Each is "NAME" or "NAME=VALUE".
  /// The instances of template kernels to compile, such as "scale<float, 4>".
  std::vector<std::string> instantiate{};
  std::map<std::string, std::string> headers{};  ///< Text, by the name that `#include` uses.
  std::vector<std::filesystem::path> include_paths{};
  std::vector<std::string> flags{};  ///< For NVRTC, such as "--use_fast_math".
  std::string name{};                ///< What the log calls the source.
  int architecture = 0;              ///< As in 90 for sm_90; 0 is the current GPU's.
};

/// Compiled kernels and their variables. Copies name the same program. It may be dropped at any
/// time: its kernels, their queued launches and graphs keep it alive.
class program {
 public:
  /// Compiles, or finds the result in the disk cache. Throws `compile_error` with the log.
  explicit program(std::string source, program_options options = {});

  // There are no moves, so a program is never empty.
  program(const program&) = default;
  program& operator=(const program&) = default;
  ~program() = default;

  /// Compiles a source file, which may include the files beside it.
  static program from_file(const std::filesystem::path& path, program_options options = {});

  /// Loads a PTX, cubin or fatbin file.
  static program from_binary(const std::filesystem::path& path);

  /// The compiler's warnings.
  const std::string& log() const noexcept;

  /// Sets a `__constant__` or `__device__` variable, after the program's queued launches and before
  /// later ones. The value is a number, struct or `std::array` of the variable's size. Or else it
  /// is an array, view, expression or contiguous range, whose elements go to the start of the
  /// variable in row-major order. A const variable is refused.
  template <class T>
  void write_symbol(const std::string& name, const T& value) const {
    if constexpr (operand<T>) {
      const auto packed = to_device(value);
      write_array(name, detail::access::ref(packed), detail::value_code<typename T::value_type>());
    } else if constexpr (detail::packed_elsewhere<T>) {
      using item = std::remove_reference_t<decltype(*std::data(value))>;
      const detail::symbol_value each = detail::symbol_value_of<std::remove_cv_t<item>>();
      write_value(name, std::data(value),
                  {each.element, each.bytes * std::size(value), true, true});
    } else {
      write_value(name, &value, detail::symbol_value_of<T>());
    }
  }

  /// Waits for the program's queued launches, and returns a variable. T may be a `std::array`.
  template <class T>
  T read_symbol(const std::string& name) const {
    T value{};
    read_value(name, &value, detail::symbol_value_of<T>());
    return value;
  }

  /// The `cudaLibrary_t`.
  CUlib_st* native_handle() const;

 private:
  friend class detail::kernel_state;
  explicit program(std::shared_ptr<detail::program_state> state) noexcept;

  void write_array(const std::string& name, const detail::array_ref& packed,
                   detail::type_code element) const;
  void write_value(const std::string& name, const void* value,
                   const detail::symbol_value& form) const;
  void read_value(const std::string& name, void* value, const detail::symbol_value& form) const;

  std::shared_ptr<detail::program_state> state_;
};

}  // namespace ndcuda
