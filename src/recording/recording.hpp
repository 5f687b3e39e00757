// What a capture has done to storage.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "named/write_set.hpp"
#include "ordering/submit.hpp"
#include "recording/bindings.hpp"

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

  /// Notes storage that was made during the capture, but not by `allocate`.
  void add_new(storage& memory) { entries_[&memory] = {memory.shared_from_this(), true, {}, {}}; }

  void add(const storage_use& made);

  /// Whether the storage is from before the capture.
  bool is_earlier(const storage& memory) const;

  /// The same, and the capture has used it.
  bool uses_earlier(const storage& memory) const;

  /// The reads and writes of a replay.
  std::vector<storage_use> uses() const;

  /// The handles of all that was used or allocated.
  std::vector<storage_ptr> storages() const;

  std::vector<std::shared_ptr<replay_input>> replay_inputs;
  rebinding_log rebindings;
  recorded_writes writes;

 private:
  struct entry {
    storage_ptr memory;
    bool is_new = false;
    byte_range read;
    byte_range written;
  };

  std::unordered_map<const storage*, entry> entries_;
  std::unordered_multimap<std::int64_t, const entry*> new_by_size_;
};

}  // namespace ndcuda::detail
