// Proposes the selection family, for jobs that keep the values where a mask holds.
#include "plan/effects.hpp"

namespace ndcuda::detail {
namespace {

// What waits on chip for the tiles before it. Speed follows the sum over a multiprocessor's blocks.
constexpr i64 tile_bytes = 32768;

constexpr int selected_words = 16;
constexpr int light_instructions = 8;

/// Whether the values are the elements' own row-major positions.
bool keeps_positions(const job& work) {
  const instruction& value = effect_argument(work, 4);
  if (value.what != instruction::kind::input) return false;
  const job_operand& input = item(work.inputs, value.arguments[0]);
  return input.what == job_operand::kind::index && input.offset == 0 &&
         same_strides(work.shape, input.strides, work.outputs[0].strides);
}

}  // namespace

void propose_selection(const request& asked, std::vector<plan>& candidates) {
  const job& work = asked.work;
  if (!ends_in(work, offset_write::keep_if)) return;
  plan& made = candidates.emplace_back(asked.blank);
  made.variant = "tiles";
  made.reason = "each block packs what it keeps in shared memory";
  made.nest.guide = largest_operand(work);
  const bool is_positions = keeps_positions(work);
  const i64 size = is_positions ? 2 : size_of(effect_argument(work, 4).type);
  const auto each = static_cast<int>(tile_bytes / size / made.threads);
  plan_items(made, work, std::min(each, vector_bytes), selected_words);
  made.unroll = std::min(made.unroll, each / made.lanes);
  const int rounds = each / made.lanes / made.unroll;
  made.blocks = divide_up(made.rows.items, i64{made.threads} * made.unroll * rounds);
  made.add_shared(tally_bytes + tile_bytes);
  // Only a light kernel is squeezed into the registers of as many blocks as shared memory holds.
  const bool is_light =
      size >= 4 && made.nest.rank == 1 && instructions_in(work) <= light_instructions;
  const int fitting = asked.gpu.shared_bytes_per_multiprocessor / (made.shared_bytes + 1024);
  made.least_blocks = is_light ? fitting : std::min(fitting, 4);
  for (int level = 0; level < tally_levels; ++level)
    made.scratch_bytes += 8 * ((made.blocks >> tally_shift * level) + 1);
  made.launches = {extra_launch(divide_up(made.scratch_bytes, i64{8} * made.threads)),
                   {made.blocks, {}}};
  made.compile_in("rounds", rounds);
  made.compile_in("keeps_positions", is_positions);
}

}  // namespace ndcuda::detail
