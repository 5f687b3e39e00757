// Chooses the GPU kernel for a job. It is a pure function of layouts, and never calls CUDA.
#pragma once

#include <cstdint>
#include <string>

#include "base/divisor.hpp"
#include "kernels/parameters.hpp"
#include "plan/loop_nest.hpp"
#include "plan/tuning.hpp"

namespace ndcuda::detail {

inline constexpr int max_staged = 8;

/// What every GPU gives a block without being asked.
inline constexpr int max_shared_bytes = 48 * 1024;

enum class family : std::uint8_t { contiguous, strided, tiled, reduction, scan, resident, bricks };

/// The choices that are compiled into a kernel. Each family's header in kernels/ explains its own.
struct kernel_form {
  job::kind what = job::kind::elementwise;
  bool is_tiled = false;
  bool is_bricks = false;
  bool parks = false;
  bool overlaps_strips = false;
  bool y_first = false;  ///< Neighbouring blocks take tiles along y, not x.
  bool prefetches = false;
  bool swizzles = false;
  bool rotates = false;
  bool jumps = false;
  bool is_one_deep = false;  ///< A team has one thread in each of its warps.
  bool has_wide_index = false;
  bool unrolls_rows = false;
  bool interleaved = false;
  bool lanes_kept = false;
  bool takes_one_step = false;
  bool limits_registers = false;  ///< To what lets 1024 threads share a multiprocessor.
  bool has_whole_items = false;   ///< No item is cut by the end of a row.
  int threads = 0;
  int lanes = 1;         ///< Elements in an item.
  int unroll = 1;        ///< Items for each thread.
  int depth = 1;         ///< Of those, the ones that fold into the same result.
  int inside_slots = 0;  ///< Of a resident row's, those that end inside it in every thread.
  int lane_rank = 1;     ///< The axes that lanes run along.
  int inner_rank = 0;
  int x_rank = 0;
  int y_rank = 0;
  int line_axis = 0;
  int line_step = 1;  ///< From one element of a line to the next.
  int halo_axis = -1;
  std::uint32_t spanned_axes = 0;  ///< Those along which a brick has several elements.
  std::uint32_t folded_axes = 0;
};

struct operand_form {
  reach how = reach::strided;
  int stride_class = 0;
  int stage = 0;
  std::uint32_t outer_axes = 0;  ///< Those that lead from one of its runs in a brick to another.
  int line_stride = varying_stride;
  bool is_read_before = false;
  bool is_read_after = false;
  bool is_per_row = false;
};

struct staged_brick {
  brick_stage stage;
  std::int64_t strides[max_loops];
};

struct brick_plan {
  brick_walk walk{};
  bounded_vector<brick_axis, max_loops> axes;
  bounded_vector<staged_brick, max_staged> stages;
};

struct plan {
  explicit plan(const job& work) : nest(make_loop_nest(work)) {}

  family kernel_family() const;

  loop_nest nest;
  kernel_form form;
  bounded_vector<operand_form, max_operands> operands;  ///< In the order of the nest's.
  bounded_vector<int, max_operands> classes;            ///< The first operand of each stride class.
  row_walk rows{};
  tile_walk tiles{};
  bounded_vector<stage, max_staged> stages;
  team_walk teams{};
  brick_plan bricks;
  std::int64_t blocks = 0;
  std::int64_t extra_blocks = 0;  ///< Of a launch after a split reduction, or before a tiled scan.
  int shared_bytes = 0;
  int shared_percent = 0;  ///< Of a multiprocessor's on-chip memory; 0 leaves it to the driver.
  const char* reason = "";
};

plan make_plan(const job& work, const tuning& tuned = current_tuning);

std::string describe(const plan& chosen);

}  // namespace ndcuda::detail
