// Plans the reduction, scan and resident families. kernels/teams.cuh explains the terms.
#include <algorithm>
#include <bit>
#include <utility>

#include "base/integers.hpp"
#include "layout/strides.hpp"
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// A thread that takes more neighbouring elements than this spreads its warp's loads over too many
// cache lines.
constexpr int max_short_depth = 5;

// A ragged row of fewer items than this wastes too many lanes at its ends.
constexpr int min_ragged_team_items = 24;

// The states of one item's lanes, which must fit registers and the mailboxes in shared memory.
constexpr int max_item_state_bytes = 64;
constexpr int gathered_column_bytes = 8;

// One set of a tall scan's mailboxes. With these, the most levels that a launch can have still fit.
constexpr int max_scan_mailbox_bytes = 4096;

constexpr int max_plain_operations = 4;

// With this many waves of blocks, the last one need not be full.
constexpr std::int64_t many_waves = 4;

// Fewer splits than this are too coarse to come near a wanted number of blocks.
constexpr std::int64_t min_even_splits = 3;

class team_planner {
 public:
  team_planner(plan& chosen, const job& work, const tuning& tuned)
      : plan_(chosen),
        nest_(chosen.nest),
        form_(chosen.form),
        teams_(chosen.teams),
        work_(work),
        tuned_(tuned) {}

  void run() {
    if (work_.what == job::kind::resident) form_.threads = tuned_.min_resident_threads;
    form_.lanes_kept = !nest_.folds_first;
    teams_.count = count_along(work_.shape, work_.folded_axes);
    is_small_ = nest_.size() <= tuned_.small_elements && work_.what != job::kind::resident;
    choose_lanes();
    count_items();
    if (form_.lanes_kept) {
      shape_columns();
      if (form_.overlaps_strips) overlap_strips();
    } else {
      shape_rows();
    }
    if (work_.what == job::kind::reduction) {
      spread_reduction();
    } else if (work_.what == job::kind::scan) {
      spread_scan();
    } else {
      spread_resident();
    }
    finish();
  }

 private:
  const nest_operand& guide() const { return nest_.operands[nest_.guide]; }
  bool is_reduction() const { return work_.what == job::kind::reduction; }
  int warps_per_block() const { return form_.threads / warp_size; }
  std::int64_t step_items() const { return std::int64_t{along_} * warps_ * form_.depth; }
  int item_bytes() const { return form_.lanes * guide().item_size; }

  std::int64_t kept_blocks() const {
    const int seats = warp_size / (across_ * along_) * across_;
    return divide_up(teams_.kept_items,
                     std::int64_t{seats} * (warps_per_block() / warps_) * width_);
  }

  /// Whether an operand is read or written for each element, as opposed to once for each result.
  bool moves_in_lanes(int operand) const {
    return !nest_.operands[operand].is_index &&
           (!is_reduction() || plan_.operands[operand].is_read_before);
  }

  void choose_lanes() {
    if (is_small_ || guide().strides[0] != 1) return;
    int lanes = std::min(tuned_.max_lanes, vector_bytes / guide().item_size);
    for (int i = 0; i < nest_.operands.size(); ++i) {
      if (moves_in_lanes(i)) lanes = std::min(lanes, vector_bytes / nest_.operands[i].item_size);
    }
    // A short column's store weighs as much as its loads, and so should be one vector.
    if (form_.lanes_kept && teams_.count <= tuned_.max_stubby_column)
      lanes = std::min(lanes, vector_bytes / nest_.operands[0].item_size);
    if (form_.lanes_kept || !is_reduction()) {
      lanes = std::min(lanes, power_at_most(max_item_state_bytes / work_.state_bytes));
    }
    // Each column gathers by itself, so registers serve better in depth than in lanes.
    if (form_.lanes_kept && gathers(work_))
      lanes = std::min(lanes, std::max(gathered_column_bytes / guide().item_size, 1));
    lanes = std::min(lanes, power_at_most(tuned_.code_budget / std::ssize(work_.program)));

    const std::int64_t length = nest_.extents[0];
    for (; lanes > 1; lanes /= 2) {
      const bool is_aligned = rows_start_aligned(nest_, 1, lanes);
      if (is_aligned && length % lanes == 0) break;
      if (length < std::int64_t{min_ragged_team_items} * lanes) continue;
      // Kept lanes must be the same columns in every row, so they cannot move back to a boundary.
      if (is_aligned || (form_.lanes_kept && is_reduction() && guide().item_size < 4)) break;
      if (form_.lanes_kept) continue;
      plan_.rows.phase_mask = lanes - 1;
      break;
    }
    form_.lanes = lanes;
  }

  /// Writing part of a sector is slow. So where a scan's rows start anywhere, neighbouring strips
  /// overlap, and each stores the sectors that begin in its own share. In place, one would
  /// overwrite what the other reads.
  bool wants_overlapping_strips() const {
    const nest_operand& output = nest_.operands[0];
    return nest_.operands.size() == 2 && nest_.guide == 0 && output.strides[0] == 1 &&
           !nest_.is_in_place() && output.item_size >= 4 && form_.lanes == 1 &&
           work_.state_bytes <= vector_bytes && !form_.has_wide_index &&
           per_row_ >= std::int64_t{4} * warp_size &&
           teams_.folded_items >= tuned_.min_overlapped_rows &&
           !rows_start_aligned(nest_, 1, sector_bytes / output.item_size);
  }

  /// The states that a thread of a scan holds. Tall ragged columns also get larger blocks here.
  int choose_scan_bytes() {
    if (work_.what != job::kind::scan || !form_.lanes_kept || is_small_ ||
        teams_.folded_items < 256) {
      return tuned_.scan_state_bytes;
    }
    if (form_.lanes > 2) return tuned_.column_scan_state_bytes;
    form_.overlaps_strips = wants_overlapping_strips();
    if (form_.overlaps_strips || per_row_ <= warp_size ||
        work_.state_bytes * form_.lanes > vector_bytes)
      return tuned_.scan_state_bytes;
    const int usual_threads = std::exchange(form_.threads, tuned_.ragged_scan_threads);
    return tuned_.scan_state_bytes * usual_threads / form_.threads;
  }

  void count_items() {
    plan_.rows.length = nest_.extents[0];
    per_row_ = divide_up(plan_.rows.length + plan_.rows.phase_mask, form_.lanes);
    plan_.rows.items_per_row = make_divisor(per_row_, form_.has_wide_index);
    const std::int64_t first = per_row_ * nest_.length(1, nest_.first_rank);
    const std::int64_t second = nest_.length(nest_.first_rank, nest_.rank);
    teams_.kept_items = form_.lanes_kept ? first : second;
    teams_.folded_items = form_.lanes_kept ? second : first;

    for (int i = nest_.output_count; i < nest_.operands.size(); ++i) {
      if (moves_in_lanes(i) && nest_.operands[i].strides[0] != 0)
        loaded_bytes_ += nest_.operands[i].item_size;
    }
    const bool is_plain =
        work_.state_bytes <= guide().item_size && work_.operation_count <= max_plain_operations;
    const int reduced = (is_plain || gathers(work_) ? tuned_.plain_fold_bytes_in_flight
                                                    : tuned_.fold_bytes_in_flight) /
                        (std::max(loaded_bytes_, 1) * form_.lanes);
    const int scanned = choose_scan_bytes() / (work_.state_bytes * form_.lanes);
    const int wanted = is_reduction() ? std::min(reduced, tuned_.max_fold_unroll)
                       : work_.what == job::kind::scan
                           ? scanned
                           : tuned_.resident_elements / std::max(form_.lanes, 2);
    const std::int64_t affordable = tuned_.code_budget / (std::ssize(work_.program) * form_.lanes);
    budget_ = is_small_ ? 4 : power_at_most(std::min<std::int64_t>(wanted, affordable));
  }

  /// The fewest idle threads, for a row that one warp can take in one step.
  void fit_short_row(int max_depth) {
    const std::int64_t items = teams_.folded_items;
    std::int64_t best = 0;
    for (int depth = static_cast<int>(divide_up(items, warp_size)); depth <= max_depth; ++depth) {
      const auto along = static_cast<int>(divide_up(items, depth));
      // A deeper thread needs fewer shuffles, which is worth a few idle ones.
      const std::int64_t score = 1000 * items * (warp_size / along) / depth * (16 + depth);
      if (score <= best) continue;
      best = score;
      form_.depth = depth;
      along_ = along;
    }
  }

  void shape_rows() {
    const std::int64_t items = teams_.folded_items;
    const bool is_across_memory =
        nest_.rank > 1 &&
        std::abs(guide().strides[0]) > std::abs(guide().strides[nest_.first_rank]) &&
        guide().strides[nest_.first_rank] != 0 && work_.what == job::kind::resident;
    if (is_across_memory && items <= 16) {
      form_.depth = static_cast<int>(items);  // neighbouring threads take neighbouring rows
    } else if (is_small_ || items > std::int64_t{warp_size} * budget_) {
      form_.depth = budget_;
      along_ = static_cast<int>(std::min<std::int64_t>(warp_size, divide_up(items, form_.depth)));
    } else {
      // Stores, and loads of whole vectors, want a team's threads side by side.
      const bool is_coalesced = !is_reduction() || item_bytes() >= vector_bytes;
      const auto least = static_cast<int>(divide_up(items, warp_size));
      const int most =
          is_coalesced ? (items * item_bytes() >= 4 * line_bytes ? budget_ : 1) : max_short_depth;
      fit_short_row(std::max(least, std::min(most, budget_)));
    }
  }

  void shape_columns() {
    const std::int64_t kept = teams_.kept_items;
    // The guide's rows may run on, where only another operand keeps them from merging.
    const std::int64_t run =
        guide().is_uniform(nest_.extents, 0, nest_.first_rank) ? kept : per_row_;
    across_ = static_cast<int>(run <= warp_size / 2 ? run : even_share(kept, warp_size));
    // Narrower strips make taller tiles for a scan, and more blocks for a reduction.
    const bool wants_narrow =
        is_reduction()
            ? divide_up(kept, warp_size) < tuned_.wanted_blocks && teams_.folded_items >= 64
            : teams_.folded_items > std::int64_t{budget_} * warps_per_block();
    const int strip =
        (is_reduction() ? tuned_.reduction_strip_bytes : tuned_.scan_strip_bytes) / item_bytes();
    if (wants_narrow && run > strip && strip > 0 && strip < warp_size) across_ = strip;
    if (wants_narrow && !is_reduction()) {
      across_ = std::min(
          across_, max_scan_mailbox_bytes / warps_per_block() / results() / work_.state_bytes);
    }

    const std::int64_t items = teams_.folded_items;
    form_.depth =
        is_small_
            ? budget_
            : static_cast<int>(items <= max_short_depth
                                   ? std::min<std::int64_t>(items, budget_)
                                   : power_at_most(std::min<std::int64_t>(2 * items - 1, budget_)));
    along_ = static_cast<int>(
        std::min<std::int64_t>(warp_size / across_, divide_up(items, form_.depth)));
  }

  void overlap_strips() {
    teams_.strip_advance = across_ - (sector_bytes / guide().item_size - 1);
    per_row_ = divide_up(plan_.rows.length, teams_.strip_advance) * across_;
    plan_.rows.items_per_row = make_divisor(per_row_, false);
    teams_.kept_items = per_row_ * nest_.length(1, nest_.first_rank);
  }

  /// A row that takes one step leaves room in the thread for other rows.
  void widen() {
    if (is_small_ || warps_ > 1 || teams_.folded_items > step_items()) return;
    const int states = power_at_most(2 * max_item_state_bytes /
                                     (work_.state_bytes * (form_.lanes_kept ? form_.lanes : 1)));
    const int items = budget_ + budget_ / (is_reduction() ? 4 : 2);
    width_ = std::min({std::max(items / form_.depth, 1), states,
                       is_reduction() ? tuned_.max_fold_width : tuned_.max_fold_unroll});
  }

  /// A last step that is nearly empty waits for memory as long as a full one.
  void balance_steps() {
    const std::int64_t slices = divide_up(teams_.folded_items, std::int64_t{along_} * warps_);
    if (is_small_ || slices <= form_.depth || slices > std::int64_t{4} * budget_) return;
    const bool has_spare_registers = budget_ == tuned_.max_fold_unroll &&
                                     loaded_bytes_ * form_.lanes < vector_bytes &&
                                     work_.state_bytes <= 8;
    const int most = budget_ + (has_spare_registers ? budget_ / 2 : 0);
    form_.depth = static_cast<int>(even_share(slices, most));
  }

  /// Rounds a number of splits, where their blocks make few waves, so that the last is nearly full.
  std::int64_t in_whole_waves(std::int64_t splits, std::int64_t steps) const {
    const std::int64_t even = tuned_.even_row_blocks / kept_blocks();
    if (!form_.lanes_kept && even >= min_even_splits && steps >= 2 * even)
      return std::max<std::int64_t>(splits / even, 1) * even;

    const std::int64_t wave = tuned_.wave_threads / form_.threads;
    std::int64_t waves = std::max<std::int64_t>(splits * kept_blocks() / wave, 1);
    if (waves < many_waves) {
      while (waves < many_waves && waves * wave % kept_blocks() > wave / 4) ++waves;
      splits = waves * wave / kept_blocks();
    }
    return std::min(splits, steps / tuned_.min_steps);
  }

  void spread_reduction() {
    // Larger states cost more to combine.
    const int min_steps = tuned_.min_steps * std::max(work_.state_bytes / 4, 1);
    const auto steps = [&] { return divide_up(teams_.folded_items, step_items()); };
    const auto wants_more_warps = [&] {
      if (form_.lanes_kept && kept_blocks() >= tuned_.wanted_blocks / 4)
        return steps() / 2 >= std::max(min_steps, tuned_.min_column_steps);
      const std::int64_t wanted =
          form_.lanes_kept ? tuned_.wanted_blocks : tuned_.wanted_row_blocks;
      return steps() >= (kept_blocks() < wanted ? 2 : 2 * min_steps);
    };
    while (warps_ < warps_per_block() && wants_more_warps()) warps_ *= 2;
    balance_steps();
    widen();
    if (form_.lanes_kept && warps_ == 1 && !is_small_) form_.threads = tuned_.short_column_threads;
    form_.takes_one_step = !is_small_ && steps() == 1;
    std::int64_t splits = divide_up(steps(), tuned_.max_steps);
    // A second launch would cost a small reduction more than it saves.
    if (kept_blocks() < tuned_.wanted_blocks / 2 && !is_small_) {
      const std::int64_t wanted = work_.state_bytes > 8 && form_.lanes_kept
                                      ? tuned_.wanted_heavy_blocks
                                      : tuned_.wanted_blocks;
      const std::int64_t finishable = std::int64_t{tuned_.max_partials} * along_ * warps_;
      const std::int64_t own = std::min(wanted / kept_blocks(), steps() / min_steps);
      splits = std::max(splits, std::min(in_whole_waves(own, steps()), finishable));
    }
    const std::int64_t split_bytes = teams_.kept_items * results() * work_.state_bytes;
    const std::int64_t allowed = allowed_scratch(nest_, tuned_);
    splits = std::clamp<std::int64_t>(std::min(splits, allowed / split_bytes), 1, steps());
    teams_.split_items = (form_.lanes_kept ? divide_up(steps(), splits) : 1) * step_items();
    splits_ = form_.lanes_kept ? divide_up(teams_.folded_items, teams_.split_items) : splits;
    if (splits_ > 1) {
      teams_.scratch_bytes = splits_ * split_bytes;
      plan_.extra_blocks = kept_blocks();
    }
    plan_.reason = splits_ > 1 ? "the results are too few to fill the GPU, so blocks share each one"
                   : form_.lanes_kept
                       ? "the input runs along a kept axis, so each thread folds columns"
                       : "the input runs along a reduced axis, so a team folds each row";
  }

  void spread_scan() {
    while (warps_ < warps_per_block() && step_items() < teams_.folded_items) warps_ *= 2;
    // A line a little longer than a few tiles would leave the last one nearly empty.
    const std::int64_t slices = divide_up(teams_.folded_items, std::int64_t{along_} * warps_);
    if (slices > budget_ && slices < std::int64_t{4} * budget_ && !is_small_ && !form_.lanes_kept) {
      form_.depth = static_cast<int>(even_share(slices, budget_ + budget_ / 4));
    }
    widen();
    teams_.radix_shift =
        static_cast<int>(std::bit_width(static_cast<unsigned>(along_ * warps_))) - 1;
    // Inputs that outweigh the states would spill registers in a kernel that parks.
    form_.parks = (!form_.lanes_kept || form_.overlaps_strips) && !is_small_ &&
                  teams_.folded_items >= tuned_.min_parked_tiles * step_items() &&
                  loaded_bytes_ <= work_.state_bytes &&
                  mailbox_bytes() * mailbox_sets(divide_up(teams_.folded_items, 2 * step_items())) +
                          parked_bytes() <=
                      max_shared_bytes;
    teams_.split_items = step_items() * (form_.parks ? 2 : 1);
    splits_ = divide_up(teams_.folded_items, teams_.split_items);
    plan_.reason = "each line fits one tile";
    form_.takes_one_step = splits_ == 1 && !is_small_;
    if (splits_ == 1) return;
    std::int64_t entries = 0;
    for (std::int64_t level = splits_; level > 0; level >>= teams_.radix_shift) entries += level;
    teams_.scratch_bytes = entries * teams_.kept_items * results() * 2 * work_.state_bytes;
    plan_.extra_blocks = std::min(divide_up(teams_.scratch_bytes, std::int64_t{32} * form_.threads),
                                  tuned_.wanted_blocks);
    plan_.reason = "a line takes several tiles, which pass their totals on within the one pass";
  }

  void spread_resident() {
    plan_.reason = "a row fits on chip, so it is read once and its reductions go back to it there";
    if (teams_.folded_items <= step_items()) return widen();
    const auto depth = [&] {
      return divide_up(teams_.folded_items, std::int64_t{warp_size} * warps_);
    };
    while (warps_ < tuned_.max_resident_threads / warp_size && depth() > budget_ + budget_ / 4)
      warps_ *= 2;
    form_.threads = std::max(form_.threads, warps_ * warp_size);
    form_.depth = static_cast<int>(depth());
    along_ = warp_size;
    if (nest_.first_rank == 1)
      form_.inside_slots = static_cast<int>(plan_.rows.length / form_.lanes / warps_ / warp_size);
  }

  int results() const { return form_.lanes_kept ? form_.lanes : 1; }

  int mailbox_bytes() const {
    const int seats = warp_size / (across_ * along_) * across_;
    return warps_ > 1 ? warps_per_block() * seats * results() * work_.state_bytes : 0;
  }
  int parked_bytes() const { return form_.threads * form_.depth * form_.lanes * work_.state_bytes; }

  /// A scan has a set of mailboxes for each level of its tiles, beside its own.
  int mailbox_sets(std::int64_t tiles) const {
    int sets = 1;
    for (std::int64_t last = tiles - 1; work_.what == job::kind::scan && last > 0;
         last >>= teams_.radix_shift)
      ++sets;
    return sets;
  }

  void finish() {
    form_.unroll = width_ * form_.depth;
    form_.limits_registers =
        (work_.what != job::kind::scan || form_.parks) &&
        form_.unroll * form_.lanes * work_.state_bytes <= tuned_.max_limited_state_bytes;
    form_.has_whole_items = !form_.overlaps_strips && plan_.rows.phase_mask == 0 &&
                            plan_.rows.length % form_.lanes == 0;
    form_.is_one_deep = along_ == 1 && !is_small_;
    teams_.across = make_divisor(across_, false);
    teams_.along = make_divisor(along_, false);
    teams_.groups = warp_size / (across_ * along_);
    teams_.warp_shift = std::countr_zero(static_cast<unsigned>(warps_));
    teams_.kept_blocks = make_divisor(kept_blocks(), false);
    teams_.splits = make_divisor(splits_, false);
    plan_.blocks = kept_blocks() * splits_;
    const int mailboxes = mailbox_bytes() * mailbox_sets(splits_);
    teams_.parking_base = mailboxes;
    plan_.shared_bytes = mailboxes + (form_.parks ? parked_bytes() : 0);
    if (!is_small_) choose_reaches(plan_);
  }

  plan& plan_;
  const loop_nest& nest_;
  kernel_form& form_;
  team_walk& teams_;
  const job& work_;
  const tuning& tuned_;
  bool is_small_ = false;
  std::int64_t per_row_ = 0;
  int loaded_bytes_ = 0;  // for each element
  int budget_ = 1;        // the items that a thread should hold at once
  int across_ = 1;
  int along_ = 1;
  int warps_ = 1;
  int width_ = 1;
  std::int64_t splits_ = 1;
};

}  // namespace

void plan_teams(plan& chosen, const job& work, const tuning& tuned) {
  const loop_nest& nest = chosen.nest;
  if (work.what == job::kind::resident) {
    for (int i = 0; i < nest.operands.size(); ++i) {
      chosen.operands[i].is_per_row =
          std::count(nest.operands[i].strides, nest.operands[i].strides + nest.first_rank, 0) ==
          nest.first_rank;
    }
  }
  team_planner(chosen, work, tuned).run();
}

}  // namespace ndcuda::detail
