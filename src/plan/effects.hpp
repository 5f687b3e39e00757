// What the families share that take over a job's last operation.
#pragma once

#include "plan/plan.hpp"

namespace ndcuda::detail {

inline const instruction& effect_of(const job& work) { return item(work.program, work.results[0]); }

inline bool ends_in(const job& work, offset_write effect) {
  const operation* const last = effect_of(work).op;
  return work.what == job::kind::elementwise && last != nullptr && last->writes == effect;
}

/// The instruction that gives one of the last operation's arguments.
inline const instruction& effect_argument(const job& work, int number) {
  return item(work.program, effect_of(work).used()[static_cast<std::size_t>(number)]);
}

/// The number of the operand with the most distinct bytes.
int largest_operand(const job& work);

/// Cuts the rows into items along the guide, and has a thread load as many at once as fit in
/// `most_words` registers. A ragged row of fewer than `min_ragged_items` gets narrower items, since
/// it wastes lanes at its ends.
void plan_items(plan& made, const job& work, int most_lanes, int most_words,
                i64 min_ragged_items = 16);

}  // namespace ndcuda::detail
