#include "graph/accesses.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "graph/assumptions.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"

namespace ndcuda::detail {
namespace {

using axis_steps = decltype(tap::steps);

bool reads_same_buffer(const job& work, const job_operand& a, const job_operand& b) {
  return a.what != job_operand::kind::index && are_shifted_views(work.shape, a, b);
}

std::int64_t first_byte_of(const job_operand& array) {
  return reinterpret_cast<std::intptr_t>(array.data) + array.offset * size_of(array.type);
}

/// The short steps that lead from one view to another, taking the longest stride first.
std::optional<axis_steps> steps_between(const job& work, const job_operand& from,
                                        const job_operand& to) {
  axis_steps steps{};
  std::int64_t bytes = first_byte_of(to) - first_byte_of(from);
  for (std::uint32_t taken = 0; bytes != 0;) {
    int axis = -1;
    for (int next = 0; next < std::ssize(work.shape); ++next) {
      const std::int64_t longest = axis < 0 ? 0 : std::abs(from.strides[axis]);
      if (!has_axis(taken, next) && std::abs(from.strides[next]) > longest) axis = next;
    }
    if (axis < 0) return std::nullopt;
    taken |= 1U << axis;
    const std::int64_t stride = from.strides[axis] * size_of(from.type);
    const std::int64_t nearest = (std::abs(bytes) + (std::abs(stride) - 1) / 2) / std::abs(stride);
    if (nearest > max_window_steps || nearest >= item(work.shape, axis)) return std::nullopt;
    item(steps, axis) = (bytes < 0) == (stride < 0) ? nearest : -nearest;
    bytes -= item(steps, axis) * stride;
  }
  return steps;
}

bool has_readable_corners(const job& work, const list<tap>& taps, int window) {
  const job_operand& first = item(work.inputs, window);
  if (first.memory == nullptr) return true;  // it is only being described
  offset_range box = reach_of(work.shape, first.strides);
  for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
    offset_range halo = {0, 0};
    for (const tap& each : taps) {
      if (each.window != window) continue;
      halo.lowest = std::min(halo.lowest, item(each.steps, axis) * first.strides[axis]);
      halo.highest = std::max(halo.highest, item(each.steps, axis) * first.strides[axis]);
    }
    box = {box.lowest + halo.lowest, box.highest + halo.highest};
  }
  const auto byte_at = [&](std::int64_t offset, std::int64_t moved) {
    return static_cast<std::uintptr_t>(first_byte_of(first) + offset * size_of(first.type) + moved);
  };
  const offset_range moved = first.moved.reach();
  return lies_in_storage(
      {byte_at(box.lowest, moved.lowest), byte_at(box.highest + 1, moved.highest)}, first,
      work.shape);
}

tap tap_after(const job& work, const list<tap>& earlier) {
  const auto number = static_cast<int>(earlier.size());
  const job_operand& input = item(work.inputs, number);
  int buffer = number;
  for (int other = 0; other < number; ++other) {
    const job_operand& first = item(work.inputs, other);
    if (item(earlier, other).window != other || !reads_same_buffer(work, first, input)) continue;
    buffer = item(earlier, other).buffer;
    if (const auto steps = steps_between(work, first, input)) return {buffer, other, *steps};
  }
  return {buffer, number};
}

}  // namespace

list<tap> taps_of(const job& work) {
  list<tap> taps(work.inputs.get_allocator());
  taps.reserve(work.inputs.size());
  while (taps.size() < work.inputs.size()) taps.push_back(tap_after(work, taps));
  for (int i = 0; i < std::ssize(taps); ++i) {
    tap& each = item(taps, i);
    each.has_readable_corners = each.window == i ? has_readable_corners(work, taps, i)
                                                 : item(taps, each.window).has_readable_corners;
  }
  return taps;
}

bool has_readable_ends(const job_operand& array, int_span shape) {
  if (array.memory == nullptr || !array.memory->is_borrowed()) return true;
  const byte_range own = range_of(array, shape);
  constexpr std::uintptr_t low_bits = storage::chunk_bytes - 1;
  return lies_in_storage({own.begin & ~low_bits, (own.end + low_bits) & ~low_bits}, array, shape);
}

}  // namespace ndcuda::detail
