#include "recording/recorded_storage.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>

#include "graph/node_walk.hpp"

namespace ndcuda::detail {
namespace {

// Kernels on this much have no need to overlap.
constexpr std::int64_t large_block_bytes = 1 << 20;

/// The references that some statements have to a storage, or -1 if an expression that reads it is
/// held elsewhere too.
long references_to(const storage& memory, std::span<const kept_statement* const> statements) {
  struct holding {
    long outside;
    bool reads = false;
  };
  std::array<std::byte, 16384> first_block;
  std::pmr::monotonic_buffer_resource arena(first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource());
  std::pmr::unordered_map<const node*, holding> held(128, &arena);
  std::pmr::vector<const node*> nodes(&arena);
  long references = 0;
  node_walk walk;
  for (const kept_statement* each : statements) {
    for (const kept_assignment& part : each->assignments)
      references += part.memory.get() == &memory ? 1 : 0;
    each->for_each_root([&](const node_ptr& root) {
      walk.from(
          root,
          [&](const node_ptr& met) {
            held[met.get()] = {met.use_count() - 1};
            nodes.push_back(met.get());
          },
          [&](const node_ptr& met, std::size_t) { --held[met.get()].outside; });
    });
  }
  std::ranges::sort(nodes, {}, &node::depth);
  for (const node* each : nodes) {
    const bool is_leaf = each->memory.get() == &memory;
    const bool reads = is_leaf || std::ranges::any_of(each->inputs, [&](const node_ptr& input) {
                         return input && held[input.get()].reads;
                       });
    if (reads && held[each].outside > 0) return -1;
    held[each].reads = reads;
    references += is_leaf ? 1 : 0;
  }
  return references;
}

template <class T>
void add_unless_last(std::vector<T>& items, T added) {
  if (items.empty() || items.back() != added) items.push_back(added);
}

}  // namespace

recorded_storage::entry& recorded_storage::entry_of(storage& memory) {
  entry& known = entries_[&memory];
  if (!known.memory) known.memory = memory.shared_from_this();
  return known;
}

recorded_storage::entry& recorded_storage::add_block(memory_kind kind, int device,
                                                     std::int64_t bytes) {
  entry& added =
      entry_of(*std::make_shared<storage>(kind, device, bytes, storage::aliasing::possible));
  added.is_new = true;
  return added;
}

bool recorded_storage::is_dropped(const entry& block) {
  if (!block.is_new || block.memory->handle_count() > 0 || block.memory->is_manual()) return false;
  const long references = references_to(*block.memory, block.users);
  return references >= 0 && block.memory.use_count() == 1 + block.references + references;
}

void recorded_storage::forget_users(entry& block, bool is_dropped) {
  if (!is_dropped || block.runs.size() > 1)
    block.sharing_runs.insert(block.runs.begin(), block.runs.end());
  block.users.clear();
  block.runs.clear();
}

storage_ptr recorded_storage::allocate(memory_kind kind, int device, std::int64_t bytes) {
  if (kind != memory_kind::device) return add_block(kind, device, bytes).memory;
  if (scheduled_destination_) return allocate_for_schedule(device, bytes, *scheduled_destination_);
  for (auto [next, end] = by_size_.equal_range(bytes); next != end; ++next) {
    entry& known = *next->second;
    if (known.memory->device() != device || !is_dropped(known)) continue;
    forget_users(known, true);
    known.references = known.memory.use_count() - 1;
    return known.memory;
  }
  return by_size_.emplace(bytes, &add_block(kind, device, bytes))->second->memory;
}

storage_ptr recorded_storage::allocate_for_schedule(int device, std::int64_t bytes,
                                                    const storage* destination) {
  const std::pair key(bytes, bytes < large_block_bytes ? destination : nullptr);
  for (auto [next, end] = for_schedules_.equal_range(key); next != end; ++next) {
    if (next->second->memory.use_count() == 1) return next->second->memory;
  }
  return for_schedules_.emplace(key, &add_block(memory_kind::device, device, bytes))
      ->second->memory;
}

void recorded_storage::add(const kept_statement& statement, const statement_run& run) {
  statement.for_each_storage([&](storage& memory) {
    entry& known = entry_of(memory);
    if (!known.is_new) return;
    add_unless_last(known.users, &statement);
    add_unless_last(known.runs, &run);
    in_statements_.insert(&known);
  });
}

void recorded_storage::add(const storage_use& made) {
  entry& known = entry_of(*made.memory);
  byte_range& range = made.what == use::write ? known.written : known.read;
  range = range.joined(made.range);
  if (known.is_new) add_unless_last<const statement_run*>(known.runs, nullptr);
}

void recorded_storage::add_unseen_reads() {
  for (entry* each : in_statements_) {
    if (each->memory->handle_count() > 0)
      add_unless_last<const statement_run*>(each->runs, nullptr);
  }
}

void recorded_storage::close_statements() {
  for (entry* each : in_statements_) {
    forget_users(*each, is_dropped(*each));
    each->references = 0;
  }
  in_statements_.clear();
}

bool recorded_storage::is_scratch(const storage& memory, const statement_run& run) const {
  return !is_earlier(memory) && !memory.is_exposed() &&
         !entries_.at(&memory).sharing_runs.contains(&run);
}

bool recorded_storage::is_earlier(const storage& memory) const {
  const auto found = entries_.find(&memory);
  return found == entries_.end() || !found->second.is_new;
}

bool recorded_storage::uses_earlier(const storage& memory) const {
  return entries_.contains(&memory) && is_earlier(memory);
}

bool recorded_storage::is_read(const storage& memory) const {
  const auto found = entries_.find(&memory);
  return found != entries_.end() && !found->second.read.is_empty();
}

std::vector<storage_use> recorded_storage::uses() const {
  std::vector<storage_use> all;
  for (const auto& [address, each] : entries_) {
    if (!each.read.is_empty() && !each.written.contains(each.read)) {
      all.push_back({each.memory.get(), each.read, use::read});
    }
    if (!each.written.is_empty()) all.push_back({each.memory.get(), each.written, use::write});
  }
  return all;
}

std::vector<storage_ptr> recorded_storage::storages() const {
  std::vector<storage_ptr> all;
  all.reserve(entries_.size());
  for (const auto& [address, each] : entries_) all.push_back(each.memory->handle());
  return all;
}

}  // namespace ndcuda::detail
