// What the planner tells a kernel. Both the host compiler and NVRTC compile this.
//
// Every struct is whole 8-byte words, so the host can lay out a kernel's arguments by appending
// them.
#pragma once

#include "ndcuda/detail/ops/scalars.hpp"

namespace ndcuda::detail {

/// How a thread reaches its lanes, which are consecutive positions along the innermost axes.
enum class reach : u8 {
  splat,     ///< They are all one element.
  aligned,   ///< One aligned vector.
  shifted,   ///< Two aligned vectors, joined by shifts.
  reversed,  ///< As `shifted`, backwards.
  unit,      ///< Neighbouring elements, one at a time.
  strided,   ///< Evenly spaced elements.
  gathered,  ///< Each lane works out its own index.
  record,    ///< Evenly spaced, and picked from words that it shares with its neighbours in memory.
  tap,       ///< Through its window. See kernels/windows.cuh.
  // These come from a tile in shared memory, which was filled
  staged_runs,      ///< by vectors along each of its rows,
  staged_block,     ///< by vectors along the whole tile, whose rows are neighbours in memory,
  staged_elements,  ///< or an element at a time.
  brick,            ///< Through its copy of a brick, in shared memory.
};

constexpr bool is_staged(reach how) { return how >= reach::staged_runs; }

/// Whether it may read the rest of the aligned chunks that hold its elements.
constexpr bool moves_chunks(reach how) {
  return (how >= reach::aligned && how <= reach::reversed) || how == reach::record ||
         (is_staged(how) && how != reach::staged_elements);
}

/// Which of a job's launches this is.
struct launch_part {
  i32 is_extra;  ///< One that ends a split reduction, or prepares a scan.
  i32 first_tile;
  i32 first_kept_block;
  i32 end_kept_block;
};

struct launch_state : launch_part {
  char* scratch;  ///< Where a fold's blocks leave partial results.
  i64 scratch_bytes;
};

/// Borrowed memory whose ends lie inside chunks.
struct byte_bounds {
  u64 begin;
  u64 end;
};

/// Division by multiplication. The quotient is `n * magic >> shift` for dividends below 2^31, and
/// `(mulhi(n, magic) + n) >> shift` for those below 2^63.
struct divisor {
  i64 value;
  u64 magic;
  i32 shift;
  i32 negated;  ///< The value's negative, which saves an instruction in each narrow remainder.
};

/// A row is one run of the lane axes. An item is one thread's lanes of a row.
struct row_walk {
  i64 length;
  /// Items start this far before a multiple of the lane count, so that vectors are aligned: the
  /// guiding operand's element address at the start of the row, masked.
  i64 phase_mask;
  divisor items_per_row;
  divisor row_groups;  ///< Along the first axis past the lanes, when a thread takes several rows.
  i64 items;           ///< In the whole launch; in a tiled kernel, in one tile.
};

/// Tiles cover the x axes, along which the output runs, and the y axes, along which staged inputs
/// run.
struct tile_walk {
  i64 x_length;
  i64 y_length;
  i64 x_step;
  divisor y_step;
  divisor x_tiles;
  divisor y_tiles;
  i64 halo;         ///< How far a tile reaches back, along the axis that the lanes cross.
  divisor inner;    ///< Lanes for each step along that axis.
  i64 strip_shift;  ///< Log2 of the threads that sit side by side in one row.
  i64 y_first;      ///< Neighbouring blocks take tiles along y, not x.
};

/// Where one input's tile is in shared memory, in bytes.
struct stage {
  i64 base;
  i64 pitch;
  divisor pieces;  ///< The work items in one row of the tile.
  // Byte `a` is kept at `a ^ ((a >> swizzle_shift) & swizzle_mask)`, to spread columns over banks.
  i64 swizzle_shift;
  i64 swizzle_mask;
  i64 jump;  ///< Added to the rows past the end of the first x axis.
};

/// How the threads of a reduction or scan share its items. See kernels/teams.cuh.
struct team_walk {
  divisor across;
  divisor along;
  i64 groups;
  i64 warp_shift;  ///< Log2 of the warps in a team.
  i64 kept_items;
  i64 folded_items;
  i64 count;  ///< The elements that go into each result.
  divisor kept_blocks;
  divisor splits;  ///< The blocks that share one kept item: a reduction's parts, or a scan's tiles.
  i64 split_items;    ///< From the first item of one split to that of the next.
  i64 radix_shift;    ///< See kernels/lookback.cuh.
  i64 ring;           ///< The tiles of a line that the tree has room for: a power of two.
  i64 lines;          ///< The kept items that it has room for.
  i64 strip_advance;  ///< From one strip of columns to the next, where they overlap.
  i64 parking_base;   ///< The byte of shared memory where a scan parks half of its tile.
};

/// See kernels/long_rows.cuh.
struct long_row_walk {
  divisor team_threads;
  i64 busy_threads;  ///< Of a team. It is also the step from one of a thread's items to the next.
  i64 rows_per_block;
  i64 mailbox_bytes;  ///< Of one set.
};

/// The barriers that come before a long row's mailboxes in shared memory.
inline NDCUDA_CONSTANT int inbox_bytes = 16;

/// How a block goes through its rows. See kernels/gathers.cuh.
struct gather_walk {
  divisor blocks;  ///< Those that take turns at one plane's batches.
  i64 batches;
  i64 pass_length;  ///< Whole rows, and whole items.
  i64 passes;
  i64 batch_bytes;  ///< Of shared memory. A block that takes several batches has room for two.
};

/// What a block copies for one load, in bytes.
struct gather_stage {
  i64 stride_class;  ///< Of the load's base.
  i64 lowest;        ///< Where the first block's copy starts in the source.
  i64 bytes;
  i64 advance;  ///< From one pass to the next.
  i64 batch_advance;
  i64 source_bytes;
  i64 place;  ///< In shared memory.
};

/// One digit of a number in a mixed radix: `number / before % count`.
struct digit {
  divisor before;
  divisor count;
};

/// One axis of the bricks. See kernels/bricks.cuh.
struct brick_axis {
  divisor size;
  digit brick;   ///< Of a block's number, or on a folded axis of a step's.
  digit seat;    ///< Of a seat's number within the brick.
  digit result;  ///< Of a reduction's result's number within the brick.
  i64 state_stride;
  i64 partial_stride;
};

/// One operand's copy of a brick.
struct brick_stage {
  i64 base;        ///< The byte of shared memory after which the corner lies.
  divisor pieces;  ///< The most chunks in a run, or in the sectors of an output's run.
  i64 phase_mask;  ///< The address bits that the copy shares with the operand.
  i64 chunks;
  i64 runs;
};

struct brick_walk {
  i64 seats;
  // Along the line axis: from one seat to the next, and from a line's start to its end.
  i64 line_gap;
  i64 line_reach;
  i64 steps;      ///< The bricks along the folded axes.
  i64 kept_size;  ///< Of a brick.
  i64 folded_seats;
  i64 states_base;
  i64 halo;  ///< The elements by which bricks overlap along the halo axis.
  i64 halo_bytes;
  i64 finish_shift;  ///< Log2 of the results that a block takes after a split reduction.
};

/// A block's sums in shared memory. See kernels/bins.cuh.
struct bin_walk {
  i64 span;   ///< Of the target, in elements.
  i64 slots;  ///< In all the copies, or in the cache.
  i64 copies;
  i64 copy_bytes;  ///< From one to the next.
  i64 bin_bytes;
  i64 copy_shift;  ///< Log2 of the neighbouring threads that share a copy.
  i64 turns;       ///< That the blocks take in all.
};

/// What a kernel does with an operand, as bits.
namespace role {
inline NDCUDA_CONSTANT int output = 1;
/// Its elements are its own offsets. As an output, it is dropped.
inline NDCUDA_CONSTANT int index = 2;
inline NDCUDA_CONSTANT int read_before = 4;  ///< Before the folds, if there are any.
inline NDCUDA_CONSTANT int read_after = 8;
inline NDCUDA_CONSTANT int per_row = 16;  ///< It has one element for each resident row.
inline NDCUDA_CONSTANT int uniform = 32;  ///< It has one element.
}  // namespace role

/// The tree of a chain of bricks has this many levels, and 2^`chain_shift` branches on each.
inline NDCUDA_CONSTANT int chain_levels = 5;
inline NDCUDA_CONSTANT int chain_shift = 4;

/// The same for a selection's tree of counters, and the shared memory in which a block sums them.
inline NDCUDA_CONSTANT int tally_levels = 4;
inline NDCUDA_CONSTANT int tally_shift = 5;
inline NDCUDA_CONSTANT int tally_bytes = 128;

/// An operand's stride along a brick's lines, unless that is compiled in.
inline NDCUDA_CONSTANT int varying_stride = 2;

/// The elements that one work item stages in `reach::staged_elements`.
inline NDCUDA_CONSTANT int elements_per_piece = 4;

}  // namespace ndcuda::detail
