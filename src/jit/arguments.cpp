#include "jit/arguments.hpp"

#include <array>
#include <bit>

namespace ndcuda::detail {
namespace {

template <class Fields>
void append(list<std::uint64_t>& words, const Fields& fields) {
  for (const std::uint64_t word :
       std::bit_cast<std::array<std::uint64_t, sizeof(Fields) / 8>>(fields)) {
    words.push_back(word);
  }
}

void append_bricks(list<std::uint64_t>& words, const brick_plan& bricks) {
  append(words, bricks.walk);
  for (const brick_axis& axis : bricks.axes) append(words, axis);
  for (const staged_brick& each : bricks.stages) append(words, each.stage);
  for (const staged_brick& each : bricks.stages) {
    for (int axis = 0; axis < bricks.axes.size(); ++axis) append(words, each.strides[axis]);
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
  if (chosen.form.is_bricks) append_bricks(words, chosen.bricks);
  append(words, chosen.rows);
  for (int axis = 0; axis + 1 < nest.rank; ++axis) {
    append(words, make_divisor(nest.extents[axis], chosen.form.has_wide_index));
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
  if (work.what != job::kind::elementwise || chosen.form.is_bricks) {
    team_walk teams = chosen.teams;
    if (!work.scratch.empty()) teams.scratch = reinterpret_cast<char*>(work.scratch[0].data);
    append(words, teams);
  }
  if (!chosen.form.is_tiled) return;
  append(words, chosen.tiles);
  for (const stage& each : chosen.stages) append(words, each);
}

}  // namespace ndcuda::detail
