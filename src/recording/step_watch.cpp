#include "recording/step_watch.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "base/access_epoch.hpp"
#include "base/integers.hpp"
#include "base/text.hpp"
#include "recording/recording.hpp"

namespace ndcuda::detail {
namespace {

// A recording holds a few kilobytes for each.
constexpr std::size_t max_calls_in_step = 20'000;
constexpr std::int64_t longest_period = 1 << 20;  // only so that it cannot overflow

/// Adapting one buffer at each step makes several storages of it.
const void* identity_of(const storage& memory) {
  return memory.is_borrowed() ? static_cast<const void*>(memory.bytes().data()) : &memory;
}

bool continues(const step_summary& last, const step_summary::operand& then,
               const step_summary::operand& now) {
  if (then.is_new || now.is_new) return then.is_new && now.is_new;
  const auto moved = last.successors.find(then.identity);
  return now.identity == (moved == last.successors.end() ? then : moved->second).identity;
}

}  // namespace

std::optional<std::size_t> first_difference(const step_summary& last, const step_summary& next,
                                            likeness wanted) {
  if (last.is_incomplete || next.is_incomplete) return std::nullopt;
  const auto [in_last, in_next] = std::ranges::mismatch(last.calls, next.calls);
  const bool are_all_equal =
      in_next == next.calls.end() && (in_last == last.calls.end() || wanted == likeness::start);
  std::size_t first = static_cast<std::size_t>(in_next - next.calls.begin());
  if (wanted != likeness::calls) {
    for (std::size_t i = 0; i < std::min(last.operands.size(), next.operands.size()); ++i) {
      if (!continues(last, last.operands[i], next.operands[i]))
        return std::min(first, next.operands[i].first_call);
    }
  }
  return are_all_equal ? std::nullopt : std::optional(first);
}

bool reads_kept_values(const step_summary& last, const step_summary& next) {
  return std::ranges::any_of(next.operands, [&](const step_summary::operand& each) {
    return !each.is_new && last.kept_values.contains(each.identity);
  });
}

step_watch::step_watch(options chosen)
    : options_(std::move(chosen)), outer_(std::exchange(this_thread_target.watch, this)) {
  start_hearing_element_access();
}

step_watch::~step_watch() {
  stop_hearing_element_access();
  this_thread_target.watch = outer_;
}

void step_watch::add(std::uint64_t word) {
  seen_.calls.back() = mix_hash(mix_hash(seen_.calls.back(), word), 1);
}

void step_watch::add(const layout& elements) {
  add(static_cast<std::uint64_t>(elements.rank));
  add(static_cast<std::uint64_t>(elements.offset));
  for (const int_span numbers : {elements.extents(), elements.steps()}) {
    for (const std::int64_t number : numbers) add(static_cast<std::uint64_t>(number));
  }
}

void step_watch::add(storage& memory, const void* identity, const void* data) {
  const auto [place, is_first] = places_.try_emplace(identity, seen_.operands.size());
  if (is_first) {
    seen_.operands.push_back({identity, new_storages_.contains(&memory), memory.weak_from_this(),
                              seen_.calls.size() - 1});
    if (runs_on_gpu(memory.kind())) {
      if (seen_.device && *seen_.device != memory.device()) hear_obstacle("its body uses two GPUs");
      seen_.device = memory.device();
    }
  }
  add(place->second);
  if (data != nullptr) add(reinterpret_cast<std::uintptr_t>(data) - memory.range().begin);
  // A save is hidden in the call that caused it, so its expression counts where it is first read.
  const auto made = is_first ? new_storages_.find(&memory) : new_storages_.end();
  if (made != new_storages_.end() && made->second.save >= 0) {
    node_walk walk;
    add(walk, saved_[static_cast<std::size_t>(made->second.save)]);
  }
}

void step_watch::add(node_walk&, std::span<const std::byte> bytes) {
  for (const std::byte each : bytes) add(static_cast<std::uint64_t>(each));
}

void step_watch::add(node_walk& walk, const array_ref& array) {
  if (array.owner == nullptr || !*array.owner) return add(0);
  add(static_cast<std::uint64_t>(array.type));
  add(layout(array.shape, array.strides));
  add(**array.owner, identity_of(**array.owner), array.data);
  add(walk, array.displacement);
}

void step_watch::add(node_walk& walk, std::span<const array_ref> arrays) {
  for (const array_ref& each : arrays) add(walk, each);
}

void step_watch::add(node_walk& walk, const node_ptr& value) {
  if (!value) return add(0);
  walk.from(
      value, [&](const node_ptr& each) { add_node(*each); },
      [&](const node_ptr&, std::size_t number) { add(~number); });
}

void step_watch::add(node_walk& walk, std::span<const assignment> statement) {
  for (const assignment& part : statement) {
    add(walk, part.destination);
    add(walk, part.value);
  }
}

void step_watch::add_node(const node& value) {
  add(static_cast<std::uint64_t>(value.what) | static_cast<std::uint64_t>(value.type) << 8 |
      std::uint64_t{value.axes} << 16);
  add(reinterpret_cast<std::uintptr_t>(value.op));
  add(value.elements);
  if (value.what == node::kind::replayed) {
    const auto own = varying_.find(value.inputs[0].get());
    if (own != varying_.end()) return add(own->second.number);
    add(reinterpret_cast<std::uintptr_t>(value.inputs[0].get()));
  }
  for (const std::uint64_t word : value.value) add(word);
  if (storage* const memory = value.memory.get())
    add(*memory, value.is_texture() ? memory : identity_of(*memory), value.data);
}

void step_watch::limit_calls() {
  if (seen_.calls.size() == max_calls_in_step)
    hear_obstacle(text("a step has ", max_calls_in_step, " statements or more"));
}

void step_watch::hear_obstacle(std::string_view why) {
  if (seen_.obstacle.empty()) seen_.obstacle = why;
}

void step_watch::hear_saving(const node_ptr& held) {
  save_in_call_ = this_thread_target.is_in_call ? static_cast<int>(saved_.size()) : -1;
  saved_.push_back(held);
}

void step_watch::hear_draws(const std::shared_ptr<engine_state>& engine, std::uint64_t count) {
  if (is_listening()) seen_.draws[engine] += count;
}

void step_watch::hear_varying(const node& leaf, const void* source) {
  if (!is_listening()) return;
  const std::uint64_t number = mix_hash(varying_.size(), reinterpret_cast<std::uintptr_t>(source));
  varying_.try_emplace(leaf.inputs[0].get(), varying_leaf{leaf.inputs[0], number});
}

void step_watch::hear_new_storage(const storage_ptr& memory, storage_origin origin) {
  if (!options_.checks && !seen_.obstacle.empty()) return;
  seen_.new_bytes += std::ssize(memory->bytes());
  const bool is_counted = deafness_ == 0 && origin != storage_origin::library;
  const new_storage made = {memory, origin, is_counted ? arrays_made_++ : -1,
                            this_thread_target.is_in_call ? save_in_call_ : -1};
  // An inner loop's spare storage keeps the number that it first had.
  const auto [known, is_first] = new_storages_.try_emplace(memory.get(), made);
  if (!is_first && origin != storage_origin::spare) known->second = made;
  places_.erase(memory.get());
}

storage_ptr step_watch::take_spare(memory_kind kind, std::int64_t bytes) {
  const auto found = options_.spares.find(arrays_made_);
  if (deafness_ != 0 || found == options_.spares.end() || found->second->kind() != kind ||
      std::ssize(found->second->bytes()) != bytes) {
    return nullptr;
  }
  return options_.spares.extract(found).mapped();
}

bool step_watch::copies_moves_into(const storage& memory) const {
  return options_.copies_moves && !new_storages_.contains(&memory);
}

/// Each changed array leads from one storage to the next. That makes circles, as swaps do, and
/// chains from storage that has been dropped to storage that is new.
void step_watch::follow_rebindings() {
  const std::vector<rebinding_log::change> changes = rebindings_.changes();
  std::unordered_map<const void*, const rebinding_log::change*> leaving;
  std::unordered_set<const void*> reached;
  for (const rebinding_log::change& each : changes) {
    if (each.from == nullptr || each.to == nullptr) {
      seen_.leaves_new_array = true;
      continue;
    }
    if (!runs_on_gpu(each.to->kind())) hear_obstacle("its body touches a host array");
    seen_.successors[identity_of(*each.from)] = {identity_of(*each.to), false,
                                                 each.to->weak_from_this(), 0};
    leaving[each.from_data] = &each;
    reached.insert(each.to_data);
  }
  std::unordered_set<const storage*> ends_of_chains;
  for (const rebinding_log::change& first : changes) {
    if (first.from == nullptr || first.to == nullptr) continue;
    const void* const start = first.from_data;
    const rebinding_log::change* last = &first;
    std::int64_t length = 1;
    while (last->to_data != start && leaving.contains(last->to_data) &&
           length <= std::ssize(leaving)) {
      last = leaving[last->to_data];
      ++length;
    }
    if (last->to_data != start) {
      const auto made = new_storages_.find(last->to);
      if (made == new_storages_.end()) {
        length = 0;
      } else if (reached.contains(start)) {
        continue;  // inside a chain
      } else if (holders_of(*first.from) == 0 &&
                 first.from->bytes().size() == last->to->bytes().size()) {
        seen_.spares[made->second.number] = first.from->shared_from_this();
        ends_of_chains.insert(last->to);
        ++length;
      }
    }
    seen_.period = std::min(std::lcm(seen_.period, length), longest_period);
  }
  for (const auto& [address, made] : new_storages_) {
    const storage_ptr memory = made.memory.lock();
    if (!memory) continue;
    if (made.origin == storage_origin::library) seen_.kept_values.emplace(address, memory);
    if (!ends_of_chains.contains(address) && holders_of(*memory) > 0) seen_.leaves_new_array = true;
  }
}

step_summary step_watch::finish() {
  seen_.saves_expression = std::ranges::any_of(
      std::exchange(saved_, {}), [](const node_ptr& held) { return held->named.holders != 0; });
  follow_rebindings();
  return std::move(seen_);
}

void note_obstacle(std::string_view why) {
  step_watch::for_each([&](step_watch& each) { each.hear_obstacle(why); });
}

void stop_replaying(const char* operation, const char* why) {
  step_watch::for_each([&](step_watch& each) {
    if (!this_thread_target.is_in_call) each.hear_call(static_cast<const void*>(operation));
  });
  note_obstacle(text("its body calls ", operation, ", which ", why));
  if (recording* const open = this_thread_target.capture) open->interrupt_loops(operation, why);
}

node_ptr varying_node(const scalar_bits& value, node_ptr in_replays, const void* source) {
  auto leaf = new_node(node::kind::replayed, in_replays->type);
  leaf->value = value;
  leaf->depth = in_replays->depth + 1;
  leaf->inputs[0] = std::move(in_replays);
  step_watch::for_each([&](step_watch& each) { each.hear_varying(*leaf, source); });
  return leaf;
}

storage_ptr take_spare_storage(memory_kind kind, std::int64_t bytes) {
  storage_ptr spare;
  if (this_thread_target.is_in_call) return spare;
  step_watch::for_each([&](step_watch& each) {
    if (!spare) spare = each.take_spare(kind, bytes);
  });
  return spare;
}

void note_new_storage(const storage_ptr& memory, storage_origin origin) {
  if (this_thread_target.is_in_call) origin = storage_origin::library;
  step_watch::for_each([&](step_watch& each) { each.hear_new_storage(memory, origin); });
}

}  // namespace ndcuda::detail
