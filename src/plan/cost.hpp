// The cost model. A candidate states what it asks of the GPU, and prices turn that into time.
#pragma once

#include "plan/loop_nest.hpp"
#include "plan/target.hpp"

namespace ndcuda::detail {

/// What is counted over a whole statement, by the part of the GPU that does it. The parts work at
/// the same time. Instructions are those of whole warps.
namespace work_kind {
enum : std::uint8_t {
  launches,
  // Memory.
  bytes_read,
  bytes_written,
  cut_bytes,  ///< Of sectors that are written in part, and so must be read as well.
  read_runs,  ///< Of neighbouring bytes, in each block.
  written_runs,
  mixed_bytes,    ///< Reads and writes that take turns.
  unasked_bytes,  ///< That idle threads could have had in flight.
  // The L2 cache.
  sectors_read,
  sectors_written,
  cut_stores,  ///< The sectors of which an instruction writes a part.
  // The L1 cache, which takes a pass for each line or each conflict of banks.
  global_passes,
  shared_passes,
  // The instruction schedulers.
  arithmetic,
  repacking,  ///< Of items under four bytes.
  masks,
  accesses,
  indexing,
  warps,
  exchanges,  ///< Shuffles and barriers.
  // Waiting, in each of the places that a multiprocessor has for a block.
  round_trips,
  last_wave,  ///< The share of the time that one block takes.
  count
};
}  // namespace work_kind

using demands = std::array<double, work_kind::count>;

/// Microseconds for a launch, bytes for the memory's work, and otherwise cycles.
using prices = demands;

/// A family that has not been fitted yet has the first row's.
constexpr prices prices_of(std::string_view family) {
  constexpr std::pair<std::string_view, prices> table[] = {
#include "plan/prices.inc"
  };
  for (const auto& [name, row] : table) {
    if (name == family) return row;
  }
  return table[0].second;
}

/// An extent along each loop.
struct box : std::array<i64, max_loops> {
  i64& operator[](auto axis) { return data()[axis]; }
  i64 operator[](auto axis) const { return data()[axis]; }
};

inline constexpr box one_element = [] {
  box ones{};
  ones.fill(1);
  return ones;
}();

/// Makes a box cover `count` positions of axes [from, to), the first of them fastest.
box spread(box extents, const loop_nest& nest, int from, int to, i64 count);

/// The box of the first `count` elements.
box first_elements(const loop_nest& nest, i64 count);

/// The box of so many positions along the axes before `split`, and so many along the next ones.
box plane_of(const loop_nest& nest, int split, int end, i64 across, i64 down);

/// An operand's part of a box, as runs of bytes whose gaps are at most `widest_gap`.
struct runs {
  i64 bytes;  ///< Of each.
  i64 count = 1;
  u32 outer_axes = 0;  ///< Those that lead from one run to another.
};
runs runs_of(const nest_operand& array, const axis_list& order, const box& extents, i64 widest_gap,
             i64 element_bytes);

/// The greatest power of two of which the starts and the length of such runs are multiples.
i64 alignment_of(const nest_operand& array, const axis_list& order, const runs& parts);

/// How a candidate goes through its elements. Staged operands move by whole blocks.
struct traversal {
  box warp = one_element;     ///< What the threads of a warp cover, with one item each.
  box block = one_element;    ///< What a block covers between two waits for memory.
  box results = one_element;  ///< What a block of a reduction writes.
  axis_list order = {};       ///< The axes that blocks advance along first.
  double items = 0;           ///< That each warp takes in all, idle ones included.
  double steps = 1;           ///< The times that a block waits for memory.
  int registers = 32;
  bool writes_whole_sectors = false;  ///< Neighbouring blocks hand over at their boundaries.
};

struct plan;

/// Adds the demand that follows from a traversal. The rest is for the family to add.
void add_demand(plan& candidate, const job& work, const target& gpu, const traversal& path);

double predicted_seconds(const plan& candidate, const target& gpu, const prices& price);

/// What any plan must spend on reading and writing each sector once.
double least_seconds(const plan& blank, const target& gpu);

constexpr double real(i64 count) { return static_cast<double>(count); }

}  // namespace ndcuda::detail
