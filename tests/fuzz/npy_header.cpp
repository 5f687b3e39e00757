// A libFuzzer target: any bytes are refused with a printable cause, or give a header that is within
// bounds and survives being written and read again.
#include "io/npy_header.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "ndcuda/detail/layout.hpp"
#include "ndcuda/error.hpp"

namespace {

using namespace ndcuda::detail;

void require(bool condition) {
  if (!condition) std::abort();
}

std::optional<npy_header> parsed(std::string_view bytes) {
  try {
    return parse_npy_header(bytes);
  } catch (const ndcuda::file_error& refusal) {
    const std::string_view cause = refusal.what();
    require(std::ranges::all_of(cause, [](char c) { return c >= ' ' && c <= '~'; }));
    return std::nullopt;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  std::optional<npy_header> header = parsed(bytes);
  if (!header) return 0;

  require(npy_header_size(bytes.substr(0, npy_prefix_size)) <= size);
  require(header->shape.size() <= max_rank);
  require(element_count(header->shape) * size_of(header->type) >= 0);
  header->is_byte_swapped = false;
  require(parse_npy_header(format_npy_header(*header)) == *header);
  return 0;
}
