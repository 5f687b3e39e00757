#include "graph/locators.hpp"

#include <algorithm>

#include "base/fault_tags.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

std::optional<std::int64_t> known_bytes(const node& displacement,
                                        const std::function<bool(const node&)>& knows) {
  std::int64_t bytes = 0;
  for (const displacement_term& term : terms_of(displacement)) {
    const std::optional<std::int64_t> index = value_of_index(term.index, knows);
    if (!index) return std::nullopt;
    const bool is_unsigned = term.index.type == dtype::uint64;
    if (*index < (is_unsigned ? 0 : -term.extent) || *index >= term.extent) {
      throw index_error(fault_message(static_cast<std::uint64_t>(*index),
                                      fault_tag(indexer::view, term.extent, is_unsigned)));
    }
    bytes += (*index < 0 ? *index + term.extent : *index) * term.step;
  }
  return bytes;
}

void add_locator(job& work, stager& context) {
  std::pmr::polymorphic_allocator<> arena = work.program.get_allocator();
  lowering program(frame::elementwise({}), false, context, arena.resource());
  job_operand result;
  result.what = job_operand::kind::index;
  result.type = dtype::int64;
  list<displacement> distinct(arena);
  for_each_displaced(work, [&](job_operand& operand, use) {
    const auto place = std::ranges::find(distinct, operand.moved) - distinct.begin();
    operand.moved.place = static_cast<int>(place);
    if (place < std::ssize(distinct)) return;
    distinct.push_back(operand.moved);
    program.add(*operand.moved.bytes, result);
  });
  for_each_displaced(work, [&](const job_operand& operand, use what) {
    if (what == use::read) return;
    for (const displacement_term& term : terms_of(**operand.moved.bytes))
      program.add(term.checked, result);
  });
  // Its lists are in the arena too, so it needs no destructor.
  work.locator = arena.new_object<job>(std::move(program.result()));
  work.displacement_count = static_cast<int>(distinct.size());
}

}  // namespace

void locate_operands(schedule& planned, bool on_gpu, stager& context) {
  const auto knows = [&](const node& leaf) {
    return leaf.what == node::kind::array ? !on_gpu : !context.replays(leaf);
  };
  for (job& work : planned.jobs) {
    bool needs_locator = false;
    for_each_displaced(work, [&](job_operand& operand, use) {
      if (const std::optional<std::int64_t> bytes = known_bytes(**operand.moved.bytes, knows)) {
        operand.data += *bytes;
        operand.moved = {};
      } else {
        needs_locator = true;
      }
    });
    if (needs_locator) add_locator(work, context);
  }
}

}  // namespace ndcuda::detail
