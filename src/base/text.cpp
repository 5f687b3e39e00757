#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace ndcuda::detail {

std::ostream& operator<<(std::ostream& out, int_span numbers) {
  out << '(';
  for (std::size_t i = 0; i < numbers.size(); ++i) out << (i == 0 ? "" : ", ") << numbers[i];
  return out << (numbers.size() == 1 ? ",)" : ")");
}

std::ostream& operator<<(std::ostream& out, dtype type) {
  static constexpr std::array names = {"bool",     "int8",    "uint8",   "int16",     "uint16",
                                       "int32",    "uint32",  "int64",   "uint64",    "float16",
                                       "bfloat16", "float32", "float64", "complex64", "complex128"};
  return out << names.at(static_cast<std::size_t>(type));
}

std::ostream& operator<<(std::ostream& out, memory_kind kind) {
  static constexpr std::array names = {"device", "host", "pinned", "managed"};
  return out << names.at(static_cast<std::size_t>(kind));
}

const char* type_name(dtype type) {
  static constexpr std::array names = {"bool", "i8",  "u8",   "i16", "u16", "i32", "u32", "i64",
                                       "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
  return names.at(static_cast<std::size_t>(type));
}

bool is_identifier(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, is_allowed);
}

}  // namespace ndcuda::detail
