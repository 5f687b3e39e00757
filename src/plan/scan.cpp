// Proposes the scan family.
#include <bit>

#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

// What a thread holds of a tile. Tall columns of vectors gain from twice as much, and ragged ones
// from half as much in twice the threads.
constexpr int scan_state_bytes = 128;
constexpr int tall_column = 256;
constexpr int scan_strip_bytes = 128;

// One set of a tall scan's mailboxes. With these, the most levels that a launch can have still fit.
constexpr int max_mailbox_bytes = 4096;

// A tile waits for those before it, so speed follows the bytes that can wait on chip. A line of
// this many tiles has them doubled, by parking half in shared memory.
constexpr int min_parked_tiles = 8;

constexpr int min_overlapped_rows = 4096;

/// The registers that an item takes: first for its loads, and then for its states.
int held_bytes_of(const team_plan& team) {
  return std::max(team.work.state_bytes, team.loaded_bytes) * team.made.lanes;
}

/// Writing part of a sector is slow. So where rows start anywhere, neighbouring strips overlap, and
/// each stores the sectors that begin in its own share. In place, one would overwrite what the
/// other reads.
bool wants_overlapping_strips(const team_plan& team) {
  const loop_nest& nest = team.nest;
  const nest_operand& output = nest.operands[0];
  return nest.operands.size() == 2 && nest.guide == 0 && output.strides[0] == 1 &&
         !nest.is_in_place() && output.element_size >= 4 && team.made.lanes == 1 &&
         team.work.state_bytes <= vector_bytes && !team.made.has_wide_index &&
         team.per_row >= i64{4} * warp_size && team.walk.folded_items >= min_overlapped_rows &&
         !rows_start_aligned(nest, 1, sector_bytes / output.element_size);
}

void shape_strips(team_plan& team) {
  plan& made = team.made;
  const int item_state_bytes = team.work.state_bytes * made.lanes;
  const bool is_tall = !team.is_small && team.walk.folded_items >= tall_column;
  const bool overlaps = is_tall && wants_overlapping_strips(team);
  int held = scan_state_bytes;
  if (is_tall && made.lanes > 2) {
    held *= 2;
  } else if (is_tall && !overlaps && team.per_row > warp_size && item_state_bytes <= vector_bytes) {
    held /= 2;
    made.most_threads = made.threads *= 2;
  }
  team.set_budget(held / held_bytes_of(team));
  // Narrower strips make taller tiles.
  const bool has_tiles = team.walk.folded_items > i64{team.budget} * team.warps_per_block();
  team.shape_columns(has_tiles
                         ? std::min(scan_strip_bytes / team.item_bytes(),
                                    max_mailbox_bytes / team.warps_per_block() / item_state_bytes)
                         : 0);
  if (!overlaps) return;
  made.has_whole_items = false;
  team.walk.strip_advance = team.across - (sector_bytes / team.guide().element_size - 1);
  team.per_row = divide_up(made.rows.length, team.walk.strip_advance) * team.across;
  team.walk.kept_items = team.per_row * team.nest.length(1, team.nest.first_rank);
}

}  // namespace

void propose_scan(const request& asked, std::vector<plan>& candidates) {
  const job& work = asked.work;
  if (work.what != job::kind::scan) return;
  team_plan team(asked, vector_bytes);
  plan& made = team.made;
  team_walk& walk = team.walk;
  if (team.lanes_kept) {
    shape_strips(team);
  } else {
    team.set_budget(scan_state_bytes / held_bytes_of(team));
    team.shape_rows({walk.count == 2 ? 1 : 2, 8, team.budget});
  }
  while (team.warps < team.warps_per_block() && team.steps() > 1) team.warps *= 2;
  // A line a little shorter or longer than a tile would leave much of one empty.
  const i64 quarters = divide_up(4 * walk.folded_items, team.step_items());
  if (!team.lanes_kept && !team.is_small && team.warps > 1 && team.depth >= 4 &&
      (quarters == 3 || quarters == 5)) {
    team.depth = team.depth / 4 * static_cast<int>(quarters);
    made.has_whole_items = false;  // which saves a kernel
  }
  team.widen(8);
  walk.radix_shift = std::bit_width(static_cast<unsigned>(team.along * team.warps)) - 1;
  // Each level has a set of mailboxes, beside the tile's own.
  const auto mailboxes = [&](i64 tiles) {
    const auto bits = static_cast<i64>(std::bit_width(static_cast<u64>(tiles - 1)));
    return team.mailbox_bytes() *
           static_cast<int>(1 + divide_up(bits, std::max<i64>(walk.radix_shift, 1)));
  };
  const int parked = made.threads * team.depth * made.lanes * work.state_bytes;
  // Of the columns, only pairs of wide items and a few single words leave room to gain from it.
  const bool has_thin_tiles = made.lanes * work.state_bytes == (made.threads > 256 ? 16 : 4) &&
                              made.lanes <= 2 && work.state_bytes <= 8;
  // Inputs that outweigh the states would spill registers in a kernel that parks.
  const bool parks = (!team.lanes_kept || walk.strip_advance > 0 || has_thin_tiles) &&
                     !team.is_small && team.steps() >= (team.lanes_kept ? 2 : min_parked_tiles) &&
                     team.loaded_bytes <= work.state_bytes &&
                     mailboxes(team.steps()) + parked <= asked.gpu.shared_bytes_per_block;
  walk.split_items = team.step_items() * (parks ? 2 : 1);
  const i64 tiles = divide_up(walk.folded_items, walk.split_items);
  walk.parking_base = mailboxes(tiles);
  made.shared_bytes = mailboxes(tiles) - team.mailbox_bytes() + (parks ? parked : 0);
  if (tiles > 1)
    add_tree(made, tiles, walk.radix_shift, walk.kept_items * team.results() * work.state_bytes);
  made.compile_in("parks", parks);
  made.compile_in("takes_one_step",
                  tiles == 1 && !team.is_small && !(team.lanes_kept && walk.count >= tall_column));
  if (!team.lanes_kept && tiles > 1 && !parks && made.lanes > 1) made.has_whole_items = false;
  made.variant = team.lanes_kept ? "columns" : "rows";
  made.reason = tiles == 1
                    ? "each line fits one tile"
                    : "a line takes several tiles, which pass their totals on within the one pass";
  candidates.push_back(team.finish(tiles, parks));
}

}  // namespace ndcuda::detail
