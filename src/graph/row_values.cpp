#include "graph/row_values.hpp"

#include "base/integers.hpp"
#include "graph/fusion.hpp"

namespace ndcuda::detail {
namespace {

int elements_per_row_thread(const job& work, const list<row_use>& uses) {
  const int end = static_cast<int>(work.program.size());
  list<int> last_use(work.program.size(), 0, work.program.get_allocator());
  for (int value = 0; value < end; ++value) {
    const int turn = item(uses, value).is_late() ? end : value;
    for (const int used : item(work.program, value).used())
      item(last_use, used) = std::max(item(last_use, used), turn);
  }
  for (const int result : work.results) item(last_use, result) = end;

  int loaded = 0;
  int most = 4;
  for (int value = 0; value < end; ++value) {
    const instruction& step = item(work.program, value);
    if (step.what == instruction::kind::input && item(uses, value).is_early() &&
        item(work.inputs, step.arguments[0]).what != job_operand::kind::index) {
      loaded += size_of(step.type);
    }
    if (step.what != instruction::kind::fold) continue;
    int held = 0;
    for (int earlier = 0; earlier < value; ++earlier) {
      if (item(uses, earlier).is_early() && item(last_use, earlier) > value)
        held += std::max(size_of(item(work.program, earlier).type), 4);
    }
    most = std::max({most, held, size_of(item(work.program, step.arguments[0]).type)});
  }
  return power_at_most(4 * most_elements_per_row_thread / std::max(most, loaded));
}

bool has_heavy_row_math(const job& work, const list<row_use>& uses) {
  // Separate passes would repeat what the folds need, so more of that is worth holding.
  constexpr int most_late_instructions = 64;
  constexpr int most_instructions = 160;
  int late = 0;
  int all = 0;
  for (std::size_t value = 0; value < uses.size(); ++value) {
    const int own = instructions_of(work.program[value]);
    if (uses[value].varies) all += own;
    if (uses[value].is_late()) late += own;
  }
  return late > most_late_instructions || all > most_instructions;
}

}  // namespace

list<row_use> row_uses_of(const job& work) {
  const list<phases> needs = phases_of(work);
  list<row_use> uses(work.program.get_allocator());
  for (const instruction& step : work.program) {
    row_use own = {.needed = needs[uses.size()]};
    for (const int used : step.used()) {
      own.varies |= item(uses, used).varies;
      own.follows_fold |= item(uses, used).follows_fold;
    }
    if (step.what == instruction::kind::fold) {
      own.varies = false;
      own.follows_fold = true;
    } else if (step.what == instruction::kind::input) {
      own.varies = fastest_axis(work, item(work.inputs, step.arguments[0]), work.folded_axes) >= 0;
    }
    uses.push_back(own);
  }
  return uses;
}

row_limits row_limits_of(const job& work) {
  const list<row_use> uses = row_uses_of(work);
  const int elements = elements_per_row_thread(work, uses);
  const bool is_heavy = has_heavy_row_math(work, uses);
  // A larger block would have a multiprocessor to itself, and be no quicker than separate passes.
  // Each thread's states must fit in shared memory too.
  const int warps = work.state_bytes <= 96 ? 16 : 8;
  return {.thread_elements = elements,
          .has_heavy_math = is_heavy,
          .longest_crossing_row = is_heavy ? 0 : warps * std::max(elements, 8)};
}

int largest_state_of(const job& work) {
  int bytes = 0;
  for (const instruction& step : work.program) {
    if (step.what == instruction::kind::fold) bytes = std::max(bytes, step.op->fold->state_size);
  }
  return static_cast<int>(round_up(bytes, 4));
}

}  // namespace ndcuda::detail
