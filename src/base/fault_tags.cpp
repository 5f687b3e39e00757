#include "base/fault_tags.hpp"

#include <array>

#include "base/text.hpp"

namespace ndcuda::detail {
namespace {

// A tag holds the call in its low bits, then whether the index is unsigned, then the extent. With
// zero in the low bits it is a sign's, and has its call in the extent's place, counted from 1.
constexpr std::uint64_t unsigned_bit = 8;
constexpr int extent_shift = 4;

std::string sign_message(std::uint64_t value, std::uint64_t tag) {
  static constexpr std::array names = {"where", "floor_divide", "concatenate or stack"};
  return text(
      names.at((tag >> extent_shift) - 1), ": ",
      (tag & unsigned_bit) != 0
          ? text(value, " is out of range beside a signed operand, where the result is int64")
          : text(static_cast<std::int64_t>(value),
                 " is out of range beside a uint64, where the result is unsigned"),
      ". Give both one type with nd::cast or static_cast");
}

}  // namespace

const char* name_of(indexer call) {
  static constexpr std::array names = {"take",           "take_along_axis", "put",
                                       "put_along_axis", "scatter_add",     "view"};
  return names.at(static_cast<std::size_t>(call) - 1);
}

std::uint64_t fault_tag(indexer call, std::int64_t extent, bool is_unsigned) {
  return static_cast<std::uint64_t>(extent) << extent_shift | (is_unsigned ? unsigned_bit : 0) |
         static_cast<std::uint64_t>(call);
}

std::uint64_t fault_tag(sign_checker call, bool is_unsigned) {
  return (static_cast<std::uint64_t>(call) + 1) << extent_shift | (is_unsigned ? unsigned_bit : 0);
}

std::string fault_message(std::uint64_t index, std::uint64_t tag) {
  if (tag % unsigned_bit == 0) return sign_message(index, tag);
  return text(name_of(static_cast<indexer>(tag % unsigned_bit)), ": index ",
              (tag & unsigned_bit) != 0 ? text(index) : text(static_cast<std::int64_t>(index)),
              " is out of range for extent ", tag >> extent_shift);
}

}  // namespace ndcuda::detail
