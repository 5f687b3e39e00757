// Remembers brick plans. Searching for one can take longer than running its kernel.
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t max_remembered = 256;

using brick_key = std::vector<std::int64_t>;

/// Everything in an unshaped plan and its job that the search reads or hands on, but the addresses.
brick_key key_of(const plan& unshaped, const job& work) {
  const loop_nest& nest = unshaped.nest;
  brick_key key = {static_cast<std::int64_t>(work.what),
                   work.state_bytes,
                   work.operation_count,
                   gathers(work),
                   nest.rank,
                   nest.first_rank,
                   nest.folds_first,
                   nest.guide,
                   nest.output_count,
                   nest.is_in_place(),
                   nest.operands[0].origin % sector_bytes};
  key.insert(key.end(), nest.extents, nest.extents + nest.rank);
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& array = nest.operands[i];
    const operand_form& form = unshaped.operands[i];
    key.insert(key.end(), {array.item_size, array.is_index, array.has_readable_ends,
                           form.is_read_before, form.is_read_after});
    key.insert(key.end(), array.strides, array.strides + nest.rank);
  }
  return key;
}

struct brick_memory {
  std::mutex mutex;
  tuning tuned;
  std::map<brick_key, std::optional<plan>> plans;  // empty where bricks cannot serve
};

}  // namespace

std::optional<plan> plan_bricks(const plan& unshaped, const job& work, const tuning& tuned) {
  static auto* const memory = new brick_memory;  // never destroyed, so that statics may use it
  const brick_key key = key_of(unshaped, work);
  const std::scoped_lock lock(memory->mutex);
  if (memory->tuned != tuned) {
    memory->tuned = tuned;
    memory->plans.clear();
  }
  auto known = memory->plans.find(key);
  if (known == memory->plans.end()) {
    if (memory->plans.size() == max_remembered) memory->plans.clear();
    known = memory->plans.emplace(key, search_bricks(unshaped, work, tuned)).first;
  }
  std::optional<plan> found = known->second;
  if (found) found->nest = unshaped.nest;  // which has this statement's addresses
  return found;
}

}  // namespace ndcuda::detail
