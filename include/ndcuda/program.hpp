// Your own CUDA source, compiled at run time. See docs/kernels.md.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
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
  /// later ones. The value is a number or struct of the variable's size, or else an array, view or
  /// expression, whose elements go to the start of the variable in row-major order.
  template <class T>
  void write_symbol(const std::string& name, const T& value) const {
    if constexpr (operand<T>) {
      const auto packed = to_device(value);
      write_array(name, detail::access::ref(packed), detail::value_code<typename T::value_type>());
    } else {
      check_symbol_type<T>();
      write_value(name, &value, detail::value_code<T>());
    }
  }

  /// Waits for the program's queued launches, and returns a variable. T may be a `std::array`.
  template <class T>
  T read_symbol(const std::string& name) const {
    check_symbol_type<T>();
    T value{};
    read_value(name, &value, detail::value_code<T>());
    return value;
  }

  /// The `cudaLibrary_t`.
  CUlib_st* native_handle() const;

 private:
  friend class detail::kernel_state;
  explicit program(std::shared_ptr<detail::program_state> state) noexcept;

  template <class T>
  static constexpr void check_symbol_type() {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                  "a symbol's value must be a number, a trivially copyable struct or an nd array");
  }

  void write_array(const std::string& name, const detail::array_ref& packed,
                   detail::type_code element) const;
  void write_value(const std::string& name, const void* value, detail::type_code type) const;
  void read_value(const std::string& name, void* value, detail::type_code type) const;

  std::shared_ptr<detail::program_state> state_;
};

}  // namespace ndcuda
