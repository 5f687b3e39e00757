// What a capture has done to storage, and to the arrays that are bound to it.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "memory/submit.hpp"

namespace ndcuda::detail {

/// Device memory that a graph reads, and that is written afresh before each replay.
class replay_input {
 public:
  replay_input(const void* of_owner, storage_ptr in_memory)
      : owner(of_owner), memory(std::move(in_memory)) {}
  virtual ~replay_input() = default;

  /// Queues the write on the current stream.
  virtual void refresh() const = 0;

  const void* const owner;
  const storage_ptr memory;
};

/// Whether this thread is in a capture that has the storage as a replay input.
bool is_refreshed_by_capture(const storage& memory);

class recording {
 public:
  /// Reuses device storage that the capture has made and dropped, since a replay runs in order.
  storage_ptr allocate(memory_kind kind, int device, std::int64_t bytes);

  void add(const storage_use& made);

  /// Called before an array changes storage, and when it is destroyed.
  void note_rebinding(const binding& array);
  void note_destruction(const storage_ptr* owner);

  /// Throws unless each earlier array whose storage was used is bound to it again.
  void check_bindings() const;

  /// Binds arrays as they were, since the storage that they were given was never written.
  void undo_rebinding() noexcept;

  /// The reads and writes of a replay.
  std::vector<storage_use> uses() const;

  /// All that was used or allocated.
  std::vector<storage_ptr> storages() const;

  std::vector<std::shared_ptr<replay_input>> replay_inputs;

 private:
  struct entry {
    storage_ptr memory;
    bool is_new = false;
    byte_range read;
    byte_range written;
  };

  /// An array, and what it held when it was first seen.
  struct first_binding {
    binding array;
    storage_ptr memory;
    void* data;
    layout elements;
    order kind;
  };

  bool is_earlier(const storage_ptr& memory) const;
  void check_is_unused(const first_binding& left) const;

  std::unordered_map<const storage*, entry> entries_;
  std::unordered_multimap<std::int64_t, const entry*> new_by_size_;
  std::unordered_map<const storage_ptr*, first_binding> live_arrays_;
  std::vector<first_binding> destroyed_elsewhere_;  // earlier arrays that ended on other storage
};

}  // namespace ndcuda::detail
