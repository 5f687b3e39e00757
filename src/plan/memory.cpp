// Remembers plans, since choosing one can take longer than running its kernel.
#include <map>
#include <mutex>

#include "plan/plan.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t max_remembered = 512;

using plan_key = std::vector<i64>;

/// Everything that a family may read. Of addresses, that is their place in a cache line, and how
/// far apart the views of one buffer are.
plan_key key_of(const request& asked) {
  const job& work = asked.work;
  const loop_nest& nest = asked.blank.nest;
  const target& gpu = asked.gpu;
  const tuning& tuned = current_tuning;
  plan_key key = {gpu.architecture,  gpu.multiprocessors,  gpu.l2_bytes,
                  tuned.brick_bytes, tuned.small_elements, tuned.narrow_index_limit,
                  work.folded_axes,  nest.is_in_place(),   static_cast<int>(work.what),
                  nest.output_count, nest.operands.size(), std::ssize(work.shape),
                  tuned.most_scratch};
  const auto add = [&key](const auto& values) {
    key.insert(key.end(), values.begin(), values.end());
  };
  add(std::bit_cast<std::array<i64, 2>>(std::array{gpu.bytes_per_second, gpu.cycles_per_second}));
  add(work.shape);
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& array = nest.operands[i];
    const operand_form& form = asked.blank.operands[i];
    const auto first_alike =
        std::ranges::find(nest.operands, array.displacement_id, &nest_operand::displacement_id);
    key.insert(key.end(), {array.element_size, array.origin % cache_line_bytes, array.buffer,
                           array.origin - nest.operands[array.buffer].origin, form.roles,
                           form.has_readable_ends, array.drift & -array.drift,
                           first_alike - nest.operands.begin()});
    add(int_span(operand_of(work, i).strides, work.shape.size()));
  }
  for (const tap& each : asked.taps) key.push_back(each.has_readable_corners);
  for (const instruction& step : work.program) {
    key.push_back(step.op == nullptr ? static_cast<int>(step.what) : static_cast<i64>(step.op->id));
    add(step.used());
  }
  add(work.results);
  add(tuned.forced);
  return key;
}

}  // namespace

plan remembered_plan(const request& asked, plan (*choose)(const request&)) {
  // What an indexed read may touch depends on the values of scalars, which the key leaves out.
  if (!asked.work.addressed.empty()) return choose(asked);
  struct plan_memory {
    std::mutex mutex;
    std::map<plan_key, plan> plans;
  };
  static auto* const memory = new plan_memory;  // never destroyed, so that statics may use it
  plan_key key = key_of(asked);
  const std::scoped_lock lock(memory->mutex);
  auto known = memory->plans.find(key);
  if (known == memory->plans.end()) {
    if (memory->plans.size() == max_remembered) memory->plans.clear();
    known = memory->plans.emplace(std::move(key), choose(asked)).first;
  }
  plan found = known->second;
  for (int i = 0; i < found.operands.size(); ++i)
    found.nest.operands[i].origin = asked.blank.nest.operands[i].origin;
  return found;
}

}  // namespace ndcuda::detail
