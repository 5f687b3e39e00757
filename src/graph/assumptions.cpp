#include "graph/assumptions.hpp"

#include <algorithm>
#include <utility>

#include "memory/storage.hpp"

namespace ndcuda::detail {
namespace {

constinit thread_local assumptions* collecting = nullptr;

}  // namespace

assumptions::assumptions(std::pmr::memory_resource* arena)
    : scalars(arena), ranges(arena), outer_(std::exchange(collecting, this)) {}

assumptions::~assumptions() { collecting = outer_; }

const scalar_bits& known_value(const job& work, const instruction& scalar) {
  const node* const leaf = item(work.scalar_leaves, scalar.arguments[0]);
  if (collecting != nullptr && std::ranges::count(collecting->scalars, leaf) == 0)
    collecting->scalars.push_back(leaf);
  return item(work.scalars, scalar.arguments[0]);
}

byte_range range_of(const job_operand& array, int_span shape) {
  const byte_range own = range_of(array.address(), array.type, shape, array.strides);
  if (!array.moved) return own;
  const offset_range moved = array.moved.reach();
  return {own.begin + static_cast<std::uintptr_t>(moved.lowest),
          own.end + static_cast<std::uintptr_t>(moved.highest)};
}

bool lies_in_storage(byte_range bytes, const job_operand& array, int_span shape) {
  const bool are_inside = array.memory->range().contains(bytes);
  if (collecting != nullptr) {
    collecting->ranges.push_back({array.memory, range_of(array, shape), bytes, are_inside});
  }
  return are_inside;
}

}  // namespace ndcuda::detail
