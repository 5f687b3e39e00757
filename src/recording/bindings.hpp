// The arrays, views and textures that a capture or a loop has rebound, and what each held at first.
#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>
#include <vector>

#include "cuda/current.hpp"
#include "memory/storage.hpp"
#include "ndcuda/detail/binding.hpp"

namespace ndcuda::detail {

/// It hears of its thread's handles for as long as it lives.
class rebinding_log {
 public:
  using storage_test = std::function<bool(const storage&)>;

  /// With `is_earlier`, it also minds arrays that are destroyed away from such storage.
  explicit rebinding_log(storage_test is_earlier = {});
  rebinding_log(const rebinding_log&) = delete;
  rebinding_log& operator=(const rebinding_log&) = delete;
  ~rebinding_log();

  /// Calls `visit` with each log of the thread.
  template <class Visit>
  static void for_each(const Visit& visit) {
    for (rebinding_log* each = this_thread_target.rebindings; each != nullptr; each = each->older_)
      visit(*each);
  }

  /// Called before a handle changes storage, and when it is destroyed.
  void note_rebinding(const binding& handle);
  void note_destruction(const storage_ptr* owner);

  /// The copies of this pointer that the log keeps.
  long copies_of(const storage_ptr& memory) const;

  struct change {
    storage* from;
    storage* to;
    const void* from_data;
    const void* to_data;
  };

  /// One for each living handle that is not bound as it was.
  std::vector<change> changes() const;

  /// Throws unless each handle whose first storage `matters` is bound as it was.
  void check(const storage_test& matters) const;

  /// Binds handles as they were, since the storage that they were given was never written.
  void undo() noexcept;

 private:
  struct first_binding {
    bool is_unchanged() const;

    binding handle;
    storage_ptr memory;
    int replacements;
    void* data;
    layout elements;
    std::vector<std::byte> rest;
  };

  storage_test is_earlier_;
  rebinding_log* older_;
  std::unordered_map<const storage_ptr*, first_binding> live_;
  std::vector<first_binding> destroyed_elsewhere_;  // earlier arrays that ended on other storage
};

/// The arrays, views, exports and graphs that have the storage. Logs do not count.
long holders_of(storage& memory);

}  // namespace ndcuda::detail
