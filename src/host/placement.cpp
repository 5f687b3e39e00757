#include "host/placement.hpp"

#include <algorithm>

#include "cuda/current.hpp"
#include "memory/storage.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// The CPU does this much in about the time of a launch and the wait for its result.
constexpr std::int64_t max_cpu_elements = 4096;
constexpr std::int64_t max_cpu_work = 16 * max_cpu_elements;
constexpr std::int64_t work_per_node = 256;

/// Asks whether the CPU should do some work on managed memory, a part at a time.
class cpu_budget {
 public:
  /// `sliced` is the number of elements that a slice above leaves.
  bool takes(const node& value, std::int64_t sliced = INT64_MAX) {
    const std::int64_t count = std::min(element_count(value.shape()), sliced);
    if (value.what == node::kind::slice) sliced = count;
    if (!takes(count) || value.is_texture()) return false;
    if (value.op != nullptr && !can_run_on_cpu(*value.op)) return false;
    if (value.memory && !value.memory->is_ready_for_cpu(use::read)) return false;
    for (const node_ptr& input : value.inputs) {
      if (!input) break;
      const bool is_written = value.what == node::kind::target;
      if (is_written ? !takes(ref_of(*input)) : !takes(*input, sliced)) return false;
    }
    return true;
  }

  bool takes(const array_ref& written) {
    return takes(element_count(written.shape)) &&
           (!written.displacement || takes(*written.displacement)) &&
           (written.owner == nullptr || !*written.owner ||
            (*written.owner)->is_ready_for_cpu(use::write));
  }

 private:
  bool takes(std::int64_t count) {
    if (count > max_cpu_elements) return false;
    left_ -= std::max(count, work_per_node);
    return left_ >= 0;
  }

  std::int64_t left_ = max_cpu_work;
};

[[noreturn, gnu::noinline]] void refuse_unreachable() {
  throw error(
      "a view of managed memory has an index or a mask that this work's processor cannot reach: "
      "move that with nd::to<nd::space::managed>");
}

template <class IsSmall>
memory_kind place(memory_set used, memory_kind where, const IsSmall& is_small) {
  // A loop is replayed only if all of it is on the GPU.
  const bool is_recorded =
      this_thread_target.capture != nullptr || this_thread_target.watch != nullptr;
  if (where == memory_kind::managed && !used.has(memory_kind::device) &&
      (used.has(memory_kind::host) || used.has(memory_kind::pinned) ||
       (!is_recorded && is_small()))) {
    return memory_kind::host;
  }
  // The types miss an index or a mask that a view of managed memory holds.
  if (used.has(runs_on_gpu(where) ? memory_kind::host : memory_kind::device)) refuse_unreachable();
  return where;
}

}  // namespace

memory_kind place_statement(std::span<const assignment> statement, memory_kind where) {
  memory_set used;
  for (const auto& [destination, value] : statement) {
    used.add(value->memories);
    if (destination.displacement) used.add(destination.displacement->memories);
    if (destination.owner != nullptr && *destination.owner) used.add((*destination.owner)->kind());
  }
  return place(used, where, [&] {
    cpu_budget budget;
    return std::ranges::all_of(statement, [&](const assignment& part) {
      return budget.takes(part.destination) && budget.takes(*part.value);
    });
  });
}

memory_kind place_value(const node& value, memory_kind where) {
  return place(value.memories, where, [&] { return cpu_budget().takes(value); });
}

}  // namespace ndcuda::detail
