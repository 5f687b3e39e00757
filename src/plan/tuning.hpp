// Every tuned number of the GPU planner. They were measured on Hopper.
#pragma once

#include <cstdint>

namespace ndcuda::detail {

struct tuning {
  int threads = 256;

  /// Up to this many elements, launch overhead hides any layout, so one plain kernel serves all.
  std::int64_t small_elements = 32768;

  /// Offsets and counts that reach this need 64-bit arithmetic. The margin covers idle lanes.
  std::int64_t narrow_index_limit = (std::int64_t{1} << 31) - (1 << 20);

  /// Distinct bytes that each thread should read and write, to cover memory latency. A GPU also
  /// cannot start blocks fast enough to run at full speed on fewer.
  int bytes_in_flight = 32;
  /// With this many misaligned inputs, as in a stencil, the L1 cache sets the pace. Fewer lanes
  /// then touch fewer of its lines in each load.
  int stencil_inputs = 3;
  int stencil_lanes = 2;
  int max_unroll = 4;
  int max_lanes = 16;

  /// A program that loads by offset does so lane by lane, so fewer lanes coalesce better. Its
  /// threads take more items, since the planner does not see those loads.
  int indexed_lanes = 4;
  int indexed_bytes_in_flight = 64;

  /// Limits on the lanes of a thread: times 4-byte words loaded, and times operations.
  int register_budget = 48;
  int code_budget = 512;

  /// Rows this long are walked one by one. Shorter ones are joined where the output allows it.
  int long_row_bytes = 1024;
  /// The boundary to which the stores of a long row are aligned, and in a tile of a shorter one.
  int store_alignment = 32;
  int aligned_tile_row_bytes = 256;

  /// Transposed planes with fewer elements than this stay in the L1 cache without a tile.
  int min_tile_elements = 512;
  /// Inputs and outputs move in runs of about this size, and short axes are joined to reach it.
  int tile_run_bytes = 256;
  int tile_run_elements = 128;
  /// Output rows shorter than this are joined even across gaps, so that a warp stores neighbours.
  int min_tile_row = 32;
  /// Longer ones are joined up to this length if they end inside cache lines, but not across gaps.
  int joined_row_bytes = 4096;
  /// Staged bytes in a tile, and output bytes.
  int tile_bytes = 16384;
  int tile_output_bytes = 32768;
  /// Staged bytes where an input's rows are shorter than a sector. The block is halved too.
  int narrow_tile_bytes = 6144;
  int tile_unroll = 4;
  int strip_shift = 3;
  /// An input whose rows are up to this long is read in longer runs, by larger blocks.
  int medium_row_bytes = 4096;
  int medium_run_bytes = 1024;
  /// With more tiles than this along x, those beside them along y would run too long after them to
  /// share sectors in the L2 cache.
  int max_leading_tiles = 512;
  /// Copies in flight need room in the L1 cache, which eight tiles larger than this would take. On
  /// Hopper, shared memory is then held to this part of the chip's.
  int crowding_tile_bytes = 20 * 1024;
  int crowded_shared_percent = 71;
  /// An axis that is innermost for every operand joins the tile if it is shorter than this.
  int narrow_inner_bytes = 64;

  /// Bytes that a thread of a reduction loads in one step, in at most so many items and rows.
  /// States that are no larger than the elements leave registers for more.
  int fold_bytes_in_flight = 64;
  int plain_fold_bytes_in_flight = 128;
  int max_fold_unroll = 8;
  int max_fold_width = 4;
  /// A thread that holds more states than this would spill if its registers were limited.
  int max_limited_state_bytes = 192;
  /// Columns that a thread folds alone make short-lived blocks, which are better small.
  int short_column_threads = 128;
  /// The steps that columns should keep for each thread, once they have a quarter of the blocks.
  int min_column_steps = 12;
  /// A reduction with under half this many blocks is split. It is several waves on any GPU, and
  /// being the same on all of them keeps results the same too.
  std::int64_t wanted_blocks = 4096;
  /// Rows that have this many blocks get more warps only if each is left with many steps.
  std::int64_t wanted_row_blocks = 2112;
  /// The threads that Hopper runs at once, at 64 registers. A split reduction of a few such waves
  /// takes whole ones, since a last wave of a few blocks leaves the memory idle.
  int wave_threads = 132 * 1024;
  /// Split rows take a multiple of this, which is whole waves for most counts of registers.
  std::int64_t even_row_blocks = 1584;
  /// Columns of up to this many elements are reduced much as if they were elementwise math.
  int max_stubby_column = 10;
  /// As `wanted_blocks`, for columns whose states are large, and so cost more to leave and to
  /// combine.
  std::int64_t wanted_heavy_blocks = 1584;
  /// A thread's steps: enough to pay for combining, and few enough to keep sums accurate.
  int min_steps = 4;
  int max_steps = 512;
  /// The partial results that each thread of the second launch should combine, at most.
  int max_partials = 64;
  /// Partial results may take this much, or else 1% of the input.
  std::int64_t free_scratch_bytes = 4 << 20;
  /// The width of the strips in which tall columns are folded.
  int reduction_strip_bytes = 256;
  int scan_strip_bytes = 128;
  /// What a thread holds of a scan's tile, and of a resident row. Columns of vectors gain from tall
  /// tiles, and ragged ones from more threads.
  int scan_state_bytes = 128;
  int column_scan_state_bytes = 256;
  int ragged_scan_threads = 512;
  /// A scan's tile waits for those before it, so speed follows the bytes that can wait on chip. A
  /// line of this many tiles has them doubled, by parking half in shared memory.
  int min_parked_tiles = 8;
  /// Ragged columns this tall are worth scanning in strips that overlap.
  int min_overlapped_rows = 4096;
  int min_resident_threads = 64;
  int resident_elements = 16;
  int max_resident_threads = 512;
  /// Where combining two states costs several elements, a brick's line is taken this many at once.
  int gathered_brick_batch = 16;

  /// Tests set this, to send every statement that bricks can serve to them.
  bool forces_bricks = false;
  /// Planning bricks takes tens of microseconds, which a smaller statement would not win back. An
  /// element of several 4-byte words counts as that many.
  std::int64_t min_brick_elements = 1 << 22;
  /// The bricks that a scan needs, and where an input runs across its output.
  int min_scan_bricks = 600;
  int min_crossed_scan_bricks = 330;
  /// The shared memory that a brick should take, and may. With more, only four blocks would share
  /// one of Hopper's multiprocessors.
  int brick_bytes = 45000;
  int max_brick_bytes = 45568;
  /// What starting a brick costs, as bytes moved.
  int brick_cost = 5000;
  /// What the ends of a run cost, as bytes moved.
  int read_run_cost = 44;
  int write_run_cost = 32;
  /// A read run's, where items are single bytes, and instructions count for more than memory.
  int byte_read_run_cost = 28;
  /// What a written run costs beyond that if it ends inside sectors, which the GPU must then read.
  int cut_run_cost = 200;
  /// The bricks that Hopper runs at once.
  int wave_bricks = 660;
  /// A reduction over fewer bricks of results than this is split.
  int wanted_bricks = 5 * wave_bricks;
  /// The same where a fold gathers, since each split then costs more to combine.
  int wanted_gathered_bricks = 2 * wave_bricks;

  bool operator==(const tuning&) const = default;
};

/// The values in force. Tests and tuning sweeps change them, while no statement is running.
inline constinit tuning current_tuning;

}  // namespace ndcuda::detail
