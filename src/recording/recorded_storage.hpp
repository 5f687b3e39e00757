// The storage that a recording has made or used.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "recording/recorded_work.hpp"

namespace ndcuda::detail {

class recorded_storage {
 public:
  /// Reuses device storage that has been made and dropped since the recording began.
  storage_ptr allocate(memory_kind kind, int device, std::int64_t bytes);

  /// Meanwhile `allocate` serves the schedule of a statement that writes `destination`. Sharing
  /// memory puts statements in order, so a small block passes only to one with the same
  /// destination, which is in order anyway.
  class schedule_scope {
   public:
    schedule_scope(recorded_storage& memory, const storage* destination) : memory_(memory) {
      memory_.scheduled_destination_ = destination;
    }
    schedule_scope(const schedule_scope&) = delete;
    schedule_scope& operator=(const schedule_scope&) = delete;
    ~schedule_scope() { memory_.scheduled_destination_.reset(); }

   private:
    recorded_storage& memory_;
  };

  /// Notes storage that was made during the recording, but not by `allocate`.
  void add_new(storage& memory) { entry_of(memory).is_new = true; }

  /// The statement must stay where it is until `close_statements`.
  void add(const kept_statement& statement, const statement_run& run);
  void add(const storage_use& made);

  /// Notes work that may read any array that is alive, through a pointer that it was given.
  void add_unseen_reads();

  /// Call it before the kept statements change or go.
  void close_statements();

  /// After that: whether nothing but this run sees what the run leaves in the storage.
  bool is_scratch(const storage& memory, const statement_run& run) const;

  /// Whether the storage is from before the recording.
  bool is_earlier(const storage& memory) const;

  /// The same, and the recording has used it.
  bool uses_earlier(const storage& memory) const;

  bool is_read(const storage& memory) const;

  /// The reads and writes of a replay.
  std::vector<storage_use> uses() const;

  /// The handles of all that was used or allocated.
  std::vector<storage_ptr> storages() const;

 private:
  struct entry {
    storage_ptr memory;
    bool is_new = false;
    byte_range read;
    byte_range written;

    // These are about kept statements. The first three start afresh when the storage is reused.
    std::vector<const kept_statement*> users;
    std::vector<const statement_run*> runs;  // null stands for other work
    long references = 0;                     // to `memory`, from users of long ago
    std::unordered_set<const statement_run*> sharing_runs;
  };

  entry& entry_of(storage& memory);
  entry& add_block(memory_kind kind, int device, std::int64_t bytes);
  storage_ptr allocate_for_schedule(int device, std::int64_t bytes, const storage* destination);
  static bool is_dropped(const entry& block);
  static void forget_users(entry& block, bool is_dropped);

  std::unordered_map<const storage*, entry> entries_;
  std::unordered_set<entry*> in_statements_;
  std::unordered_multimap<std::int64_t, entry*> by_size_;
  std::multimap<std::pair<std::int64_t, const storage*>, const entry*> for_schedules_;
  std::optional<const storage*> scheduled_destination_;
};

}  // namespace ndcuda::detail
