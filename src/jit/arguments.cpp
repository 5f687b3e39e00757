#include "jit/arguments.hpp"

#include <array>
#include <bit>

#include "memory/storage.hpp"

namespace ndcuda::detail {
namespace {

template <class Fields>
void append(list<std::uint64_t>& words, const Fields& fields) {
  for (const std::uint64_t word :
       std::bit_cast<std::array<std::uint64_t, sizeof(Fields) / 8>>(fields)) {
    words.push_back(word);
  }
}

}  // namespace

int scalar_words(const job& work) {
  int words = 0;
  for (const instruction& step : work.program) {
    if (step.what == instruction::kind::scalar) words += words_in(step.type);
  }
  return words;
}

void append_arguments(list<std::uint64_t>& words, const job& work, const plan& chosen) {
  const loop_nest& nest = chosen.nest;
  char* const scratch =
      work.scratch.empty() ? nullptr : reinterpret_cast<char*>(work.scratch[0].data);
  append(words, launch_state{{}, scratch, chosen.scratch_bytes});
  append(words, chosen.rows);
  for (int axis = 0; axis + 1 < nest.rank; ++axis) {
    append(words, make_divisor(nest.extents[axis], chosen.has_wide_index));
  }
  append(words, divisor{nest.extents[nest.rank - 1], 0, 0, 0});  // nothing is divided by the last
  for (const int operand : chosen.classes) {
    for (int axis = 0; axis < nest.rank; ++axis)
      append(words, nest.operands[operand].strides[axis]);
  }
  for (const nest_operand& each : nest.operands) append(words, each.origin);
  for (const instruction& step : work.program) {
    if (step.what != instruction::kind::scalar) continue;
    const scalar_bits& value = item(work.scalars, step.arguments[0]);
    words.insert(words.end(), value.begin(), value.begin() + words_in(step.type));
  }
  words.push_back(0);  // the array of scalars may not be empty
  for (const int operand : chosen.guards) {
    const byte_range bounds = operand_of(work, operand).memory->range();
    append(words, byte_bounds{bounds.begin, bounds.end});
  }
  if (chosen.guards.empty()) append(words, byte_bounds{});
  words.insert(words.end(), chosen.own_arguments.begin(), chosen.own_arguments.end());
}

}  // namespace ndcuda::detail
