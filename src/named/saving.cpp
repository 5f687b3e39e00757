#include "named/saving.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <utility>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "graph/deferred_slices.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "memory/temporary.hpp"
#include "named/shelves.hpp"
#include "ordering/submit.hpp"
#include "recording/recording.hpp"

namespace ndcuda::detail {
namespace {

constinit thread_local const assignment* save_under_way = nullptr;

std::vector<const node*> nodes_where(const node& root,
                                     const std::function<bool(const node&)>& test) {
  std::vector<const node*> found;
  find_node(root, [&](const node& each) {
    if (test(each)) found.push_back(&each);
    return false;
  });
  return found;
}

bool has_elements(const node& value) {
  return value.is_array() && element_count(value.shape()) > 0;
}

byte_range bytes_under(const node& array) { return use_of(ref_of(array), use::read).range; }

double bytes_of_result(const node& value) {
  return static_cast<double>(element_count(value.shape())) * size_of(value.type);
}

/// The memory of earlier saves that a graph reads.
double bytes_of_saves_in(const node& value) {
  std::unordered_set<const storage*> seen;
  double bytes = 0;
  for (const node* array : nodes_where(value, has_elements)) {
    const storage* const memory = array->memory.get();
    if (memory != nullptr && !array->reads.overlaps(memory->range()) && seen.insert(memory).second)
      bytes += static_cast<double>(memory->bytes().size());
  }
  return bytes;
}

/// Whether a graph that a loop has built up is larger than its values. Each write would search it.
bool has_outgrown_result(const node& value) {
  return value.depth > recursion_limit &&
         static_cast<double>(value.depth) * sizeof(node) > bytes_of_result(value);
}

/// Its user orders work on such memory, but cannot know of a save.
void wait_if_unordered(std::span<const assignment> statement) {
  if (is_capturing() || device_count() == 0) return;
  for (const assignment& part : statement) {
    const node* const unordered = find_node(*part.value, [](const node& each) {
      return each.memory && each.memory->is_manual() && each.memory->kind() != memory_kind::host;
    });
    if (unordered != nullptr) synchronize_device(unordered->memory->device(), "saving values");
  }
}

node_ptr new_array(dtype type, int_span shape, const storage& beside, memory_kind where) {
  std::optional<device_guard> on;
  if (runs_on_gpu(beside.kind())) on.emplace(beside.device());
  const layout packed = dense_layout(shape);
  const allocation block = allocate(kind_beside(beside.kind()), packed, type);
  fresh_node array =
      copy_of(*stored_node({&block.owner, block.data, type, packed.extents(), packed.steps()}));
  // Nobody has its elements, so only a graph's launch could write them again.
  array->reads_cpu_memory = false;
  if (recording_for(where) == 0) array->reads = {};
  return array;
}

node_ptr computed(const node_ptr& value, memory_kind where) {
  node_ptr room = room_for(*value, where);
  const assignment statement = {ref_of(*room), value};
  execute_save({&statement, 1}, where);
  return room;
}

/// Kernels move bytes quickest, and elements stay aligned, if both ends are alike within a chunk.
node_ptr copy_bytes(const storage_ptr& memory, byte_range range, memory_kind where) {
  const auto lead = static_cast<std::int64_t>(range.begin % storage::chunk_bytes);
  const auto count = static_cast<std::int64_t>(range.end - range.begin);
  const std::int64_t room = lead + count;
  layout bytes = dense_layout({&count, 1});
  const node_ptr old = stored_node({&memory, reinterpret_cast<void*>(range.begin), dtype::uint8,
                                    bytes.extents(), bytes.steps()});
  bytes.offset = lead;
  node_ptr copy = with_layout(*new_array(dtype::uint8, {&room, 1}, *memory, where), bytes);
  const assignment statement = {ref_of(*copy), old};
  execute_save({&statement, 1}, where);
  return copy;
}

}  // namespace

bool is_save(std::span<const assignment> statement) {
  return !statement.empty() && statement.data() == save_under_way;
}

void execute_save(std::span<const assignment> statement, memory_kind where) {
  wait_if_unordered(statement);
  save_under_way = statement.data();
  try {
    execute(statement, where);
  } catch (...) {
    save_under_way = nullptr;
    throw;
  }
  save_under_way = nullptr;
  wait_if_unordered(statement);
}

const storage* memory_under(const node& value) {
  const node* const array =
      find_node(value, [](const node& each) { return each.memory != nullptr; });
  return array != nullptr ? array->memory.get() : nullptr;
}

node_ptr room_for(const node& value, memory_kind where) {
  return new_array(value.type, value.shape(), *memory_under(value), where);
}

std::vector<node_ptr> folds_under(const node& reduction) {
  std::vector<node_ptr> folds;
  for (std::vector pending = {&reduction}; !pending.empty();) {
    const node& next = *pending.back();
    pending.pop_back();
    for (const node_ptr& input : next.inputs) {
      if (!input || input->level == 0) continue;
      if (!input->is_fold()) {
        pending.push_back(input.get());
      } else if (std::ranges::find(folds, input) == folds.end()) {
        folds.push_back(input);
      }
    }
  }
  return folds;
}

node_ptr all_of_fold(const node_ptr& fold) {
  return staged_node(fold, dense_layout(fold->shape()));
}

node_ptr result_of(const node& fold) {
  const std::scoped_lock lock(shelf_of(fold));
  const name_state& kept = fold.named;
  return kept.made_in == recording_for(kept.where) ? kept.result : nullptr;
}

node_ptr result_to_reuse(const node& fold) {
  const recording* const open = this_thread_target.capture;
  if (open == nullptr || !open->is_of_loop()) return result_of(fold);
  const std::scoped_lock lock(shelf_of(fold));
  const name_state& kept = fold.named;
  return kept.made_in == 0 || kept.made_in == recording_for(kept.where) ? kept.result : nullptr;
}

void set_result(const node& fold, node_ptr array, memory_kind where) {
  const std::scoped_lock lock(shelf_of(fold));
  std::swap(fold.named.result, array);  // an earlier one is released without the lock
  fold.named.where = where;
  fold.named.made_in = recording_for(where);
}

double shrinkage_of(const node& value) {
  double bytes = 0;
  for (const node* array : nodes_where(value, has_elements)) {
    double distinct = size_of(array->type);
    for (int axis = 0; axis < array->elements.rank; ++axis) {
      if (array->elements.strides[axis] != 0)
        distinct *= static_cast<double>(array->elements.shape[axis]);
    }
    bytes += distinct;
  }
  return bytes / bytes_of_result(value);
}

node_ptr saver::out_of_reach(const node_ptr& held) {
  const memory_kind where = held->named.where;
  node_ptr value = with_kept_results(with_slices_applied(held));
  const auto is_written = [&](const node& each) { return search_.find_in(each) != nullptr; };
  std::vector arrays =
      nodes_where(*value, [&](const node& each) { return has_elements(each) && is_written(each); });
  const bool is_too_long = has_outgrown_result(*value);
  if (arrays.empty() && !is_too_long) return value;
  std::ranges::sort(arrays, {}, &node::depth);  // a displacement's arrays come before its leaf

  std::vector<stretch> needed = stretches_under(arrays);
  double bytes_to_hold = bytes_of_saves_in(*value);
  for (const stretch& each : needed) {
    if (!each.copy) bytes_to_hold += static_cast<double>(each.range.end - each.range.begin);
  }
  // Nobody has asked for the result yet, so computing it must not fail, or read what has been
  // freed. But a loop must not pile up copies for ever, so a long graph has its indices checked.
  const bool may_fail = value->checks_indices && value->depth <= recursion_limit;
  const bool may_compute = !may_fail && !find_node(*value, [&](const node& each) {
    return each.is_array() && each.memory && each.memory->may_dangle() && !is_written(each);
  });
  const bool may_copy =
      !find_node(*value, [&](const node& each) { return each.is_texture() && is_written(each); });
  const bool are_copies_smaller = !is_too_long && bytes_to_hold <= bytes_of_result(*value);
  if (may_copy && (!may_compute || are_copies_smaller)) {
    return with_old_elements(value, arrays, std::move(needed), where);
  }
  if (!held->named.is_reduction) return computed(value, where);
  // As its folds' results, they also serve the expressions that are built on this one.
  for (const node_ptr& fold : folds_under(*held)) {
    if (result_of(*fold) || !is_written(*fold)) continue;
    set_result(*fold, computed(with_kept_results(all_of_fold(fold)), where), where);
  }
  const node_ptr kept = with_kept_results(with_slices_applied(held));
  return is_written(*kept) ? computed(kept, where) : kept;
}

node_ptr saver::with_kept_results(const node_ptr& value) {
  if (value->level == 0) return value;
  replacement_table results;
  for (const node* fold : nodes_where(*value, &node::is_fold)) {
    node_ptr kept = result_of(*fold);
    if (kept && search_.find_in(*fold) != nullptr) results.emplace(fold, std::move(kept));
  }
  return with_replacements(value, results);
}

// Whole stretches keep every stride as it is, and serve all the taps of a stencil at once.
std::vector<saver::stretch> saver::stretches_under(std::span<const node* const> arrays) const {
  std::vector<stretch> each_alone;
  for (const node* array : arrays) each_alone.push_back({array->memory, bytes_under(*array), {}});
  std::ranges::sort(each_alone, {},
                    [](const stretch& each) { return std::pair(each.memory, each.range.begin); });
  std::vector<stretch> joined;
  for (stretch& next : each_alone) {
    if (!joined.empty() && joined.back().memory == next.memory &&
        joined.back().range.end >= next.range.begin) {
      joined.back().range = joined.back().range.joined(next.range);
    } else {
      joined.push_back(std::move(next));
    }
  }
  for (stretch& each : joined) {
    const auto known = std::ranges::find_if(
        copied_, [&](const stretch& copied) { return copied.range.contains(each.range); });
    if (known != copied_.end()) each = *known;
  }
  return joined;
}

node_ptr saver::with_old_elements(const node_ptr& value, std::span<const node* const> arrays,
                                  std::vector<stretch> needed, memory_kind where) {
  for (stretch& each : needed) {
    if (each.copy) continue;
    each.copy = copy_bytes(each.memory, each.range, where);
    copied_.push_back(each);
  }
  replacement_table copies;
  for (const node* array : arrays) {
    const stretch& holder = *std::ranges::find_if(
        needed, [&](const stretch& each) { return each.range.contains(bytes_under(*array)); });
    const auto moved = reinterpret_cast<std::uintptr_t>(ref_of(*holder.copy).data);
    const auto data = reinterpret_cast<std::uintptr_t>(array->data) - holder.range.begin + moved;
    const fresh_node leaf = copy_of(*array);
    leaf->memory = holder.copy->memory;
    leaf->reads = holder.copy->reads;
    leaf->reads_cpu_memory = false;
    leaf->data = reinterpret_cast<std::byte*>(data);
    if (node_ptr& displacement = leaf->inputs[0]) {
      displacement = with_replacements(displacement, copies);
      leaf->inherit(*displacement);
    }
    copies.emplace(array, leaf);
  }
  return with_replacements(value, copies);
}

}  // namespace ndcuda::detail
