#include "plan/lanes.hpp"

#include "graph/index_math.hpp"

namespace ndcuda::detail {
namespace {

// The 4-byte words that a thread may load at once.
constexpr int register_budget = 48;

// An item whose evenly spaced lanes cover more spreads its warp over too many cache lines.
constexpr i64 max_strided_item_bytes = 48;

bool scatters_or_loops(const job& work) {
  return writes_by_offset(work) || std::ranges::any_of(work.program, window_of);
}

bool fits_budgets(const loop_nest& nest, const job& work, int lanes, int unroll) {
  i64 words = 0;
  for (const nest_operand& input : nest.inputs()) {
    if (!input.is_index) words += divide_up(i64{input.element_size} * lanes, 4);
  }
  return words * unroll <= register_budget &&
         (work.operation_count + nest.operands.size()) * lanes * unroll <= code_budget;
}

/// The largest power of two of elements, up to `most`, on which all of an operand's items start.
/// If rows move back, they follow the guide's.
i64 item_alignment(const plan& candidate, const nest_operand& array, i64 most) {
  const nest_operand& guide = candidate.nest.guiding();
  const i64 follows = candidate.rows.phase_mask == 0 ? 0 : array.strides[0] % most;
  const i64 phase = (guide.origin & -guide.element_size) / guide.element_size % most;
  const i64 first = array.origin / (array.is_index ? 1 : array.element_size) - follows * phase;
  i64 starts = most | candidate.lanes * array.strides[0] | first;
  for (int axis = candidate.lane_rank; axis < candidate.nest.rank; ++axis)
    starts |= array.strides[axis] - follows * guide.strides[axis];
  const bool moves_with_guide = follows == 1 && array.displacement_id == guide.displacement_id &&
                                array.element_size == guide.element_size;
  if (!moves_with_guide)
    starts |= (array.drift / array.element_size) | follows * (guide.drift / guide.element_size);
  return starts & -starts;
}

reach lane_reach_of(const plan& candidate, const nest_operand& array, bool is_output) {
  const int lanes = candidate.lanes;
  if (!array.is_uniform(candidate.nest.extents, 0, candidate.lane_rank)) return reach::gathered;
  const i64 stride = array.strides[0];
  if (stride == 0 && !is_output) return reach::splat;
  if (array.is_index || (stride != 1 && stride != -1)) return reach::strided;

  const bool moves_vectors = lanes > 1 && lanes * array.element_size <= vector_bytes;
  if (stride == 1 && moves_vectors && item_alignment(candidate, array, lanes) == lanes)
    return reach::aligned;
  // Words and larger are as quick to load one by one as to shift into place.
  if (moves_vectors && !is_output && array.element_size < 4 && array.element_size * lanes >= 4)
    return stride == 1 ? reach::shifted : reach::reversed;
  return stride == 1 ? reach::unit : reach::strided;
}

/// Makes a record of the inputs that lie between the elements of input `first`, if some do.
void join_record(plan& candidate, int first) {
  const loop_nest& nest = candidate.nest;
  nest_operand record = nest.operands[first];
  const int size = record.element_size;
  const i64 step = std::abs(record.strides[0]);
  if (record.is_index || step < 2 || step > max_record_step) return;
  counted_vector<int> members;
  i64 last = record.origin;
  for (int i = first; i < nest.operands.size(); ++i) {
    const i64 origin = nest.operands[i].origin;
    const i64 bytes = std::max(last, origin) - std::min(record.origin, origin);
    const operand_form& form = candidate.operands[i];
    const bool may_join = form.how == reach::strided && (form.roles & role::read_after) == 0;
    if (!may_join || nest.operands[i].buffer != record.buffer || bytes > step * size) continue;
    members.push_back(i);
    record.origin = std::min(record.origin, origin);
    last = std::max(last, origin);
  }
  // Small elements gain even alone, since several come in each word.
  const bool is_packed = size < 4 && step <= 4 && candidate.lanes > 1;
  if (members.size() < (is_packed ? 1 : 2) || members[0] != first) return;
  const auto span = static_cast<int>((last - record.origin) / size + 1);
  for (const int member : members) {
    candidate.operands[first].has_readable_ends &= candidate.operands[member].has_readable_ends;
    candidate.operands[member].how = reach::record;
    candidate.operands[member].span = member == first ? span : 0;
    candidate.compile_in("record", first, member);
    candidate.compile_in("step", record.strides[0], member);
    candidate.compile_in("place", (nest.operands[member].origin - record.origin) / size, member);
  }
  record.origin += std::min<i64>(record.byte_stride(0), 0) * (candidate.lanes - 1);
  const i64 word = size * item_alignment(candidate, record, vector_bytes / size);
  const i64 item_bytes = ((candidate.lanes - 1) * step + span) * size;
  candidate.operands[first].words = static_cast<int>(divide_up(item_bytes, std::max<i64>(word, 4)));
  candidate.compile_in("span", span, first);
  candidate.compile_in("word", word, first);
}

}  // namespace

int widest_lanes(const loop_nest& nest, const job& work) {
  if (nest.output().strides[0] != 1) return 1;
  int lanes = vector_bytes;
  for (const nest_operand& each : nest.operands) {
    if (!each.is_index) lanes = std::min(lanes, vector_bytes / each.element_size);
  }
  // Each lane makes its own indexed accesses, which coalesce only if threads take neighbours.
  if (!work.addressed.empty()) lanes = std::min(lanes, scatters_or_loops(work) ? 1 : 4);
  while (lanes > 1 && !fits_budgets(nest, work, lanes, 1)) lanes /= 2;
  return lanes;
}

int lanes_for_step(const nest_operand& input) {
  const i64 step = std::abs(input.byte_stride(0));
  const bool is_spaced = !input.is_index && step > input.element_size && step < cache_line_bytes;
  return is_spaced ? power_at_most(max_strided_item_bytes / step) : vector_bytes;
}

int affordable_unroll(const plan& candidate, const job& work, int unroll) {
  while (unroll > 1 && !fits_budgets(candidate.nest, work, candidate.lanes, unroll)) unroll /= 2;
  return unroll;
}

bool rows_start_aligned(const loop_nest& nest, int lane_rank, i64 elements) {
  const nest_operand& guide = nest.guiding();
  return ((guide.origin | guide.drift) / guide.element_size & (elements - 1)) == 0 &&
         guide.steps_by(elements * guide.element_size, lane_rank, nest.rank);
}

void align_rows(plan& candidate, int long_bytes) {
  const int size = candidate.nest.output().element_size;
  const i64 length = candidate.rows.length = candidate.nest.length(0, candidate.lane_rank);
  const bool is_long = candidate.nest.output().strides[0] == 1 && length * size >= long_bytes;
  const i64 alignment = std::max(candidate.lanes, is_long ? sector_bytes / size : 1);
  const bool is_aligned = rows_start_aligned(candidate.nest, candidate.lane_rank, alignment);
  candidate.rows.phase_mask = is_aligned ? 0 : alignment - 1;
}

void choose_reaches(plan& candidate) {
  const loop_nest& nest = candidate.nest;
  for (int i = 0; i < nest.operands.size(); ++i) {
    reach& how = candidate.operands[i].how;
    if (!is_staged(how)) how = lane_reach_of(candidate, nest.operands[i], i < nest.output_count);
    const int most = std::min(candidate.operands[i].per_random_block, candidate.lanes);
    if (most < 2 || how != reach::strided || nest.operands[i].strides[0] != 1) continue;
    const i64 group = item_alignment(candidate, nest.operands[i], most);
    candidate.operands[i].counter_group = static_cast<int>(group);
    candidate.compile_in("counter_group", group, i);
  }
}

void join_records(plan& candidate) {
  for (int i = candidate.nest.output_count; i < candidate.operands.size(); ++i) {
    if (candidate.operands[i].how == reach::strided) join_record(candidate, i);
  }
}

i64 allowed_scratch(const loop_nest& nest, const job& work) {
  // A scan's guide is its output.
  int size = work.what == job::kind::scan ? 1 : nest.guiding().element_size;
  for (const nest_operand& input : nest.inputs()) {
    if (work.what == job::kind::scan && !input.is_index) size = std::max(size, input.element_size);
  }
  constexpr i64 always_allowed = 4 << 20;
  return std::min(std::max(nest.size() / 101 * size, always_allowed), current_tuning.most_scratch);
}

}  // namespace ndcuda::detail
