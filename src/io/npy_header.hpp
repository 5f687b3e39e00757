// The header of a .npy file. Nothing here touches a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ndcuda/element.hpp"

namespace ndcuda::detail {

struct npy_header {
  dtype type = dtype::boolean;
  bool is_byte_swapped = false;
  bool is_column_major = false;
  std::vector<std::int64_t> shape;

  bool operator==(const npy_header&) const = default;
};

/// This much of a file's start is enough for `npy_header_size`.
inline constexpr std::size_t npy_prefix_size = 12;

// The two readers throw `file_error` with the cause alone, and the caller adds the file's name.

/// Where the elements start.
std::size_t npy_header_size(std::string_view start);

/// Reads the header that `start` begins with. The size of its elements in bytes fits `int64_t`.
npy_header parse_npy_header(std::string_view start);

/// Format 1.0 in this machine's byte order, spaced and padded as `numpy.save` does it.
std::string format_npy_header(const npy_header& header);

}  // namespace ndcuda::detail
