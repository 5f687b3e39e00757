// What the reduction, scan and resident families share. kernels/teams.cuh explains the terms.
#pragma once

#include "plan/lanes.hpp"

namespace ndcuda::detail {

/// A plan in the making. Depths and widths fall into few classes, since they are compiled in.
struct team_plan {
  /// Chooses the lanes, and counts the items.
  explicit team_plan(const request& given, int most_item_bytes = vector_bytes);

  int item_bytes() const { return made.lanes * guide.element_size; }
  int results() const { return lanes_kept ? made.lanes : 1; }
  int warps_per_block() const { return made.threads / warp_size; }
  int seats() const { return warp_size / (across * along) * across; }
  i64 step_items() const { return i64{along} * warps * depth; }
  i64 steps() const { return divide_up(walk.folded_items, step_items()); }
  i64 block_items() const { return i64{seats()} * (warps_per_block() / warps) * width; }
  i64 kept_blocks() const { return divide_up(walk.kept_items, block_items()); }
  int mailbox_bytes() const {
    return warps > 1 ? warps_per_block() * seats() * results() * work.state_bytes : 0;
  }

  /// The registers that an element takes: first for its loads, and then for its state.
  int held_bytes() const { return std::max(work.state_bytes, loaded_bytes); }

  /// Lets a thread hold about so many items, as far as the code's size allows.
  void set_budget(int items);

  /// Takes the depth that leaves the fewest threads idle, or the last if a warp needs more steps.
  void shape_rows(std::initializer_list<int> depths);

  /// Threads sit side by side in strips, which are narrowed to `strip` items if that is not 0.
  void shape_columns(int strip);

  /// A row that takes one step leaves room in the thread for up to `most` rows.
  void widen(int most);

  /// Completes the form, the arguments and the demand.
  plan finish(i64 splits, bool may_limit_registers);

  const request& asked;
  const job& work = asked.work;
  plan made = asked.blank;
  const loop_nest& nest = made.nest;
  const nest_operand& guide = nest.guiding();
  const bool is_small = asked.is_small() && work.what != job::kind::resident;
  const bool lanes_kept = !nest.folds_first;
  team_walk walk{};
  i64 per_row = 0;       ///< Items.
  int loaded_bytes = 0;  ///< For each element.
  int budget = 1;
  int depth = 1;
  int width = 1;
  int across = 1;
  int along = 1;
  int warps = 1;
};

/// Adds what each warp spends on rows that stay on chip, however many elements it has of them.
void add_row_demand(plan& candidate, const job& work);

}  // namespace ndcuda::detail
