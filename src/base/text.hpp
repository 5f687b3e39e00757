// Pieces of error messages and plans.
#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// In Python's form: (), (3,), (2, 3).
std::ostream& operator<<(std::ostream& out, int_span numbers);

/// NumPy's name for the type.
std::ostream& operator<<(std::ostream& out, dtype type);

std::ostream& operator<<(std::ostream& out, memory_kind kind);

/// The name that kernels know a type by.
const char* type_name(dtype type);

bool is_identifier(std::string_view name);

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());  // generated code must not get digit separators
  (out << ... << parts);
  return out.str();
}

}  // namespace ndcuda::detail
