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

  /// Distinct input bytes that each thread should have in flight to cover memory latency.
  int bytes_in_flight = 16;
  /// The same where inputs are shifted copies of one another, or are read a lane at a time.
  int scattered_bytes_in_flight = 32;
  int max_unroll = 4;
  int max_lanes = 16;

  /// Limits on the lanes of a thread: times 4-byte words loaded, and times operations.
  int register_budget = 48;
  int code_budget = 512;

  /// Rows this long are walked one by one. Shorter ones are joined where the output allows it.
  int long_row_bytes = 1024;
  /// The boundary to which a long row's stores are aligned.
  int store_alignment = 32;

  /// Transposed planes with fewer elements than this stay in the L1 cache without a tile.
  int min_tile_elements = 512;
  /// Inputs and outputs move in runs of about this size, and short axes are joined to reach it.
  int tile_run_bytes = 256;
  int tile_run_elements = 128;
  /// Staged bytes in a tile, and output bytes.
  int tile_bytes = 16384;
  int tile_output_bytes = 32768;
  int tile_unroll = 2;
  int strip_shift = 3;
  /// An axis that is innermost for every operand joins the tile if it is shorter than this.
  int narrow_inner_bytes = 64;
};

/// The values in force. Tests and tuning sweeps change them, while no statement is running.
inline constinit tuning current_tuning;

}  // namespace ndcuda::detail
