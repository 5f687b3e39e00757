#include "exchange/type_codes.hpp"

#include <array>
#include <bit>

#include "base/text.hpp"
#include "ndcuda/dtype.hpp"

namespace ndcuda {
namespace detail {
namespace {

struct spelling {
  dtype type;
  std::string_view numpy;
  int dlpack;
};

// In the order of `dtype`.
constexpr std::array<spelling, 15> spellings = {{
    {dtype::boolean, "b1", 6},
    {dtype::int8, "i1", 0},
    {dtype::uint8, "u1", 1},
    {dtype::int16, "i2", 0},
    {dtype::uint16, "u2", 1},
    {dtype::int32, "i4", 0},
    {dtype::uint32, "u4", 1},
    {dtype::int64, "i8", 0},
    {dtype::uint64, "u8", 1},
    {dtype::float16, "f2", 2},
    {dtype::bfloat16, "", 4},
    {dtype::float32, "f4", 2},
    {dtype::float64, "f8", 2},
    {dtype::complex64, "c8", 5},
    {dtype::complex128, "c16", 5},
}};

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr char foreign_order = native_order == '<' ? '>' : '<';

const spelling& spelling_of(dtype type) { return spellings.at(static_cast<std::size_t>(type)); }

}  // namespace

std::optional<numpy_type> from_numpy_code(std::string_view code) {
  const bool is_foreign = code.starts_with(foreign_order);
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.empty()) return std::nullopt;
  for (const spelling& each : spellings) {
    if (each.numpy == code) return numpy_type{each.type, is_foreign && size_of(each.type) > 1};
  }
  return std::nullopt;
}

std::string numpy_code(dtype type) {
  const std::string_view code = spelling_of(type).numpy;
  return code.empty() ? "" : text(size_of(type) == 1 ? '|' : native_order, code);
}

std::optional<dtype> from_dlpack_code(int code, int bits) {
  for (const spelling& each : spellings) {
    if (each.dlpack == code && 8 * size_of(each.type) == bits) return each.type;
  }
  return std::nullopt;
}

int dlpack_code(dtype type) { return spelling_of(type).dlpack; }

}  // namespace detail

std::string name_of(dtype type) { return detail::text(type); }

}  // namespace ndcuda
