// The element types as NumPy and DLPack spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ndcuda/element.hpp"

namespace ndcuda::detail {

struct numpy_type {
  dtype type;
  bool is_byte_swapped;
};

/// Reads a type string such as "<f4" or "|b1". Gives nothing if it is no element type.
std::optional<numpy_type> from_numpy_code(std::string_view code);

/// In this machine's byte order. Empty for bfloat16, which NumPy lacks.
std::string numpy_code(dtype type);

std::optional<dtype> from_dlpack_code(int code, int bits);
int dlpack_code(dtype type);

}  // namespace ndcuda::detail
