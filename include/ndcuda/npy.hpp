// NumPy's .npy files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <type_traits>
#include <vector>

#include "ndcuda/dtype.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/ndarray.hpp"

namespace ndcuda {

/// What a .npy file holds.
struct npy_info {
  dtype type;
  std::vector<std::int64_t> shape;
  order element_order;  ///< `row_major` or `column_major`.
};

/// Lets `load_npy` convert the elements, and add or drop axes of extent 1.
inline constexpr struct convert_t {
} convert;

namespace detail {

struct npy_request {
  dtype type;
  std::size_t rank;  ///< `dynamic_rank` takes the file's.
  memory_kind where;
  /// The loop from a file's type to `type`, or null where there is none. Itself null to refuse all.
  host_loop (*conversion_from)(dtype);
  /// Called once the file is known to fit the request and, if it can tell, to hold all that it
  /// claims.
  std::function<array_ref(int_span shape, order kind)> allocate;
};

void read_npy(const std::filesystem::path& path, const npy_request& request);
void read_npy(std::istream& bytes, const npy_request& request);

/// What to save, and the memory whose processor computes it.
struct npy_source {
  node_ptr value;
  memory_kind where;
};

void write_npy(const std::filesystem::path& path, const npy_source& source);
std::string npy_bytes(const npy_source& source);

template <operand E>
npy_source npy_source_of(const E& value) {
  static_assert(!std::is_same_v<value_of<E>, bfloat16>,
                ".npy has no bfloat16: save nd::cast<float>(a), which loses nothing");
  constexpr memory_kind where = gpu_space<space_of<E>> ? kind_of<space_of<E>> : memory_kind::host;
  if constexpr (stored<E> && !is_indirect<E>) {
    return {stored_node(access::ref(value)), where};
  } else {
    return {access::node(value), where};
  }
}

template <class To, class From>
constexpr host_loop conversion_loop() {
  if constexpr (is_complex<From> && !is_complex<To> && !is_same<To, bool>) {
    return nullptr;
  } else {
    return &run_block<ops::cast, To, From>;
  }
}

template <class T>
host_loop conversion_to(dtype from) {
  return [from]<class... From>(type_list<From...>) {
    constexpr host_loop loops[] = {conversion_loop<kernel_t<T>, kernel_t<From>>()...};
    return loops[static_cast<int>(from)];
  }(element_types{});
}

template <class T, std::size_t N, class Space, class Input>
ndarray<T, N, Space> loaded_npy(Input& input, host_loop (*conversion_from)(dtype)) {
  ndarray<T, N, Space> result;
  const auto allocate_result = [&result](int_span shape, order kind) {
    result = ndarray<T, N, Space>::from_shape(shape, kind);
    return access::ref(result);
  };
  read_npy(input, {dtype_of<T>, N, kind_of<Space>, conversion_from, allocate_result});
  return result;
}

}  // namespace detail

/// Reads only the header. Throws `file_error` for every file that no `load_npy` would accept.
npy_info inspect_npy(const std::filesystem::path& path);

/// Reads a file into a new array, which is column-major if the file is in Fortran order.
///
/// Throws `file_error` if the file is damaged or holds another type or rank, before it allocates.
template <class T, std::size_t N = dynamic_rank, class Space = space::device>
ndarray<T, N, Space> load_npy(const std::filesystem::path& path) {
  return detail::loaded_npy<T, N, Space>(path, nullptr);
}

/// As above, but converts the elements as `cast<T>` does, and reaches a fixed rank N by adding
/// leading axes or by dropping axes of extent 1, first to last.
template <class T, std::size_t N = dynamic_rank, class Space = space::device>
ndarray<T, N, Space> load_npy(const std::filesystem::path& path, convert_t) {
  return detail::loaded_npy<T, N, Space>(path, &detail::conversion_to<T>);
}

/// Both also read from a binary stream, which they leave just after the array.
template <class T, std::size_t N = dynamic_rank, class Space = space::device>
ndarray<T, N, Space> load_npy(std::istream& bytes) {
  return detail::loaded_npy<T, N, Space>(bytes, nullptr);
}

template <class T, std::size_t N = dynamic_rank, class Space = space::device>
ndarray<T, N, Space> load_npy(std::istream& bytes, convert_t) {
  return detail::loaded_npy<T, N, Space>(bytes, &detail::conversion_to<T>);
}

/// Writes `value` in format 1.0. The file appears whole or not at all: a failure throws, and leaves
/// what was at `path` as it was.
template <operand E>
void dump_npy(const std::filesystem::path& path, const E& value) {
  detail::write_npy(path, detail::npy_source_of(value));
}

/// The bytes of that file.
template <operand E>
[[nodiscard]] std::string dump_npy(const E& value) {
  return detail::npy_bytes(detail::npy_source_of(value));
}

}  // namespace ndcuda
