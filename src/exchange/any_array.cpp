#include "ndcuda/detail/any_array.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "memory/storage.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

std::string description_of(const any_array& array) {
  return text(array.is_read_only ? "read-only " : "", array.type, " of rank ", array.elements.rank,
              " and shape ", array.elements.extents(), " in ", array.space, " memory");
}

/// "a, b or c".
template <class T>
std::string alternatives(std::span<const T> items) {
  std::string joined;
  for (std::size_t i = 0; i < items.size(); ++i) {
    joined += text(i == 0 ? "" : i + 1 == items.size() ? " or " : ", ", items[i]);
  }
  return joined;
}

bool has_rank(const any_array& array, std::size_t rank) {
  return ranks_may_match(array.elements.extents().size(), rank);
}

/// " of rank 1 or 2", or nothing if any rank will do.
std::string of_ranks(std::span<const std::size_t> ranks) {
  return std::ranges::count(ranks, dynamic_rank) > 0 ? "" : " of rank " + alternatives(ranks);
}

}  // namespace

bool satisfies(const any_array& array, const view_request& request) noexcept {
  return array.owner && array.type == request.type && has_rank(array, request.rank) &&
         (request.space == array.space || request.space == plain_space(array)) &&
         !(array.is_read_only && request.is_writable);
}

std::string describe_mismatch(const any_array& array, const view_request& request) {
  const bool needs_const = array.is_read_only && request.is_writable;
  return text("expected ", needs_const ? "writable " : "", request.type,
              of_ranks({&request.rank, 1}), " in ", request.space, " memory, but got ",
              description_of(array),
              needs_const ? "; only a view of const elements can take read-only memory" : "");
}

void check_satisfies(const char* operation, const any_array& array, const view_request& request) {
  check_has_storage(operation, array.owner);
  if (satisfies(array, request)) return;
  throw interop_error(text(operation, ": ", describe_mismatch(array, request)));
}

void check_among(const char* operation, const any_array& array, std::span<const dtype> types,
                 std::span<const std::size_t> ranks) {
  check_has_storage(operation, array.owner);
  if (std::ranges::count(types, array.type) > 0 &&
      std::ranges::any_of(ranks, [&](std::size_t rank) { return has_rank(array, rank); })) {
    return;
  }
  throw interop_error(text(operation, ": expected ", alternatives(types), of_ranks(ranks),
                           ", but got ", description_of(array)));
}

void check_writable(const char* operation, const any_array& array) {
  if (!array.is_read_only) return;
  throw interop_error(
      text(operation, ": expected writable elements, but got ", description_of(array)));
}

int gpu_of(const any_array& array) noexcept {
  return array.owner && runs_on_gpu(array.space) ? array.owner->device() : -1;
}

any_array packed_copy(const any_array& array, memory_kind space) {
  check_has_storage("copy", array.owner);
  std::optional<device_guard> beside_source;
  if (runs_on_gpu(array.space)) beside_source.emplace(array.owner->device());
  const layout packed = dense_layout(array.elements.extents());
  auto [owner, data] = allocate_array(space, packed, array.type);
  any_array result = {std::move(owner), data, packed, array.type, space};
  const assignment copy = {result.ref(), array_node(array.ref())};
  transfer(copy, space, array.space);
  return result;
}

}  // namespace ndcuda::detail
