// Proposes the scan family.
#include "plan/scan_tree.hpp"
#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

// What a thread holds of a tile. Tall columns of vectors gain from twice as much, and ragged ones
// from half as much in twice the threads.
constexpr int scan_state_bytes = 128;
constexpr int tall_column = 256;
constexpr int scan_strip_bytes = 128;
constexpr int max_row_items = 16;  // each takes registers for its address

// One set of a tall scan's mailboxes. With these, the most levels that a launch can have still fit.
constexpr int max_mailbox_bytes = 4096;

// A tile waits for those before it, so speed follows the bytes that can wait on chip. A line of
// this many tiles has them doubled, by parking half in shared memory.
constexpr int min_parked_tiles = 8;

constexpr int min_overlapped_rows = 4096;

/// Writing part of a sector is slow. So where rows start anywhere, neighbouring strips overlap, and
/// each stores the sectors that begin in its own share. In place, one would overwrite what the
/// other reads.
bool wants_overlapping_strips(const team_plan& team) {
  const loop_nest& nest = team.nest;
  const int size = nest.output().element_size;
  const bool has_one_source = nest.operands.size() == 2 && nest.guide == 0 && !nest.is_in_place();
  const bool stores_words = nest.output().strides[0] == 1 && size >= 4 && team.made.lanes == 1;
  const bool is_light = team.work.state_bytes <= vector_bytes && !team.made.has_wide_index;
  const bool is_large =
      team.per_row >= 4 * warp_size && team.walk.folded_items >= min_overlapped_rows;
  return has_one_source && stores_words && is_light && is_large &&
         !rows_start_aligned(nest, 1, sector_bytes / size);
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
  team.set_budget(held / (team.held_bytes() * made.lanes));
  // Narrower strips make taller tiles.
  const bool has_tiles = team.walk.folded_items > i64{team.budget} * team.warps_per_block();
  const int mailed = max_mailbox_bytes / team.warps_per_block() / item_state_bytes;
  team.shape_columns(has_tiles ? std::min(scan_strip_bytes / team.item_bytes(), mailed) : 0);
  if (!overlaps) return;
  made.has_whole_items = false;
  team.walk.strip_advance = team.across - (sector_bytes / team.guide.element_size - 1);
  team.per_row = divide_up(made.rows.length, team.walk.strip_advance) * team.across;
  team.walk.kept_items = team.per_row * team.nest.length(1, team.nest.first_rank);
}

/// Whether a line has tiles enough, and its threads registers enough, to gain from parking.
bool gains_from_parking(const team_plan& team) {
  const int state_bytes = team.work.state_bytes;
  // Inputs that outweigh the states would spill registers in a kernel that parks.
  if (team.is_small || team.loaded_bytes > state_bytes) return false;
  if (!team.lanes_kept) return team.steps() >= min_parked_tiles;
  // Of the columns, only pairs of wide elements and a few single words leave room for it.
  const bool has_thin_tiles = team.made.lanes <= 2 && state_bytes <= 8 &&
                              team.made.lanes * state_bytes == (team.made.threads > 256 ? 16 : 4);
  return team.steps() > 1 && (team.walk.strip_advance > 0 || has_thin_tiles);
}

}  // namespace

void propose_scan(const request& asked, std::vector<plan>& candidates) {
  const job& work = asked.work;
  if (work.what != job::kind::scan) return;
  team_plan team(asked);
  plan& made = team.made;
  team_walk& walk = team.walk;
  if (team.lanes_kept) {
    shape_strips(team);
  } else {
    team.set_budget(std::min(scan_state_bytes / (team.held_bytes() * made.lanes), max_row_items));
    team.shape_rows({walk.count == 2 ? 1 : 2, 8, team.budget});
  }
  while (team.warps < team.warps_per_block() && team.steps() > 1) team.warps *= 2;
  // A line a little shorter or longer than a tile would leave much of one empty.
  const i64 quarters = divide_up(4 * walk.folded_items, team.step_items());
  const bool has_deep_rows =
      !team.lanes_kept && !team.is_small && team.warps > 1 && team.depth >= 4;
  if (has_deep_rows && (quarters == 3 || quarters == 5)) {
    team.depth = team.depth / 4 * static_cast<int>(quarters);
    made.has_whole_items = false;  // which saves a kernel
  }
  team.widen(8);
  walk.radix_shift = levels_over(power_at_most(i64{team.along} * team.warps));
  // Each level has a set of mailboxes, beside the tile's own.
  const auto mailboxes = [&](i64 tiles) {
    const i64 levels = divide_up(levels_over(tiles), std::max<i64>(walk.radix_shift, 1));
    return team.mailbox_bytes() * static_cast<int>(1 + levels);
  };
  const int parked = made.threads * team.depth * made.lanes * work.state_bytes;
  const bool has_room = mailboxes(team.steps()) + parked <= asked.gpu.shared_bytes_per_block;
  const bool parks = has_room && gains_from_parking(team);
  walk.split_items = team.step_items() * (parks ? 2 : 1);
  const i64 tiles = divide_up(walk.folded_items, walk.split_items);
  walk.parking_base = mailboxes(tiles);
  made.shared_bytes = mailboxes(tiles) - team.mailbox_bytes() + (parks ? parked : 0);
  if (tiles > 1) {
    add_tree(made, work,
             {.tiles = tiles,
              .shift = walk.radix_shift,
              .kept_blocks = team.kept_blocks(),
              .block_lines = team.block_items(),
              .lines = walk.kept_items,
              .line_bytes = i64{team.results()} * work.state_bytes,
              .goes_across = team.lanes_kept},
             walk);
  }
  made.compile_in("parks", parks);
  const bool has_tall_columns = team.lanes_kept && walk.count >= tall_column;
  made.compile_in("takes_one_step", tiles == 1 && !team.is_small && !has_tall_columns);
  if (!team.lanes_kept && tiles > 1 && !parks && made.lanes > 1) made.has_whole_items = false;
  made.reason = tiles == 1
                    ? "each line fits one tile"
                    : "a line takes several tiles, which pass their totals on within the one pass";
  // Unpacking small elements would take a full thread just past the registers of four blocks.
  const bool is_full = team.width * team.depth * made.lanes * work.state_bytes == scan_state_bytes;
  const bool unpacks = is_full && !team.lanes_kept && team.guide.element_size < 4;
  candidates.push_back(team.finish(tiles, parks || unpacks));
}

}  // namespace ndcuda::detail
