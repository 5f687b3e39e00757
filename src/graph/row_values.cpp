#include "graph/row_values.hpp"

#include "base/integers.hpp"
#include "graph/fusion.hpp"

namespace ndcuda::detail {

list<row_use> row_uses_of(const job& work) {
  list<row_use> uses(work.program.get_allocator());
  for (const instruction& step : work.program) {
    row_use own;
    for (const int used : step.used()) {
      own.varies |= item(uses, used).varies;
      own.follows_fold |= item(uses, used).follows_fold;
    }
    if (step.what == instruction::kind::fold) own = {.varies = false, .follows_fold = true};
    if (step.what == instruction::kind::input)
      own.varies = fastest_axis(work, item(work.inputs, step.arguments[0]), work.folded_axes) >= 0;
    uses.push_back(own);
  }
  return uses;
}

int elements_per_row_thread(const job& work) {
  const list<row_use> uses = row_uses_of(work);
  const list<phases> needs = phases_of(work);
  const int end = static_cast<int>(work.program.size());
  // What no fold needs is computed after them all.
  list<int> last_use(work.program.size(), 0, work.program.get_allocator());
  for (int value = 0; value < end; ++value) {
    const bool is_late = item(uses, value).varies && !item(needs, value).before;
    for (const int used : item(work.program, value).used())
      item(last_use, used) = std::max(item(last_use, used), is_late ? end : value);
  }
  for (const int result : work.results) item(last_use, result) = end;

  int loaded = 0;
  int most = 4;
  for (int value = 0; value < end; ++value) {
    const auto is_early = [&](int each) {
      return item(uses, each).varies && item(needs, each).before;
    };
    const instruction& step = item(work.program, value);
    if (step.what == instruction::kind::input && is_early(value) &&
        item(work.inputs, step.arguments[0]).what != job_operand::kind::index) {
      loaded += size_of(step.type);
    }
    if (step.what != instruction::kind::fold) continue;
    int held = 0;
    for (int earlier = 0; earlier < value; ++earlier) {
      if (is_early(earlier) && item(last_use, earlier) > value)
        held += std::max(size_of(item(work.program, earlier).type), 4);
    }
    most = std::max({most, held, size_of(item(work.program, step.arguments[0]).type)});
  }
  return power_at_most(4 * most_elements_per_row_thread / std::max(most, loaded));
}

bool has_heavy_row_math(const job& work) {
  // Separate passes would repeat what the folds need, so more of that is worth holding.
  constexpr int most_late_instructions = 64;
  constexpr int most_instructions = 160;
  const list<row_use> uses = row_uses_of(work);
  const list<phases> needs = phases_of(work);
  int late = 0;
  int all = 0;
  for (std::size_t value = 0; value < needs.size(); ++value) {
    const int own = uses[value].varies ? instructions_of(work.program[value]) : 0;
    all += own;
    if (!needs[value].before) late += own;
  }
  return late > most_late_instructions || all > most_instructions;
}

int longest_crossing_row(const job& work) {
  if (has_heavy_row_math(work)) return 0;
  // A larger block would have a multiprocessor to itself, and be no quicker than separate passes.
  // Each thread's states must fit in shared memory too.
  const int warps = work.state_bytes <= 96 ? 16 : 8;
  return warps * std::max(elements_per_row_thread(work), 8);
}

int largest_state_of(const job& work) {
  int bytes = 0;
  for (const instruction& step : work.program) {
    if (step.what == instruction::kind::fold) bytes = std::max(bytes, step.op->fold->state_size);
  }
  return static_cast<int>(round_up(bytes, 4));
}

}  // namespace ndcuda::detail
