// Releases what Python owns only on a thread that holds the GIL.
//
// Any statement on any thread may drop the last use of an import, and a producer's deleter takes
// the GIL. A worker would wait for it for ever if the function that holds it is joining the worker.
#pragma once

#include <mutex>
#include <vector>

#include "ndcuda/detail/python/protocol.hpp"

namespace ndcuda::detail::python {

class python_owners {
 public:
  using deleter = void (*)(void*);

  /// Calls `destroy(owner)` once: now, or later on a thread that holds the GIL.
  static void release(void* owner, deleter destroy) noexcept {
    // Once Python has shut down there is no later, and deleters know to leave it alone.
    if (Py_IsInitialized() == 0 || holds_gil()) return destroy(owner);
    auto& [mutex, entries, is_scheduled] = waiting();
    const std::scoped_lock lock(mutex);
    entries.push_back({owner, destroy});
    // Python's queue may be full, and only its main thread serves it. Bound calls make up for both.
    if (!is_scheduled) is_scheduled = Py_AddPendingCall(&on_main_thread, nullptr) == 0;
  }

  /// The caller holds the GIL.
  static void release_waiting() noexcept {
    std::vector<entry> taken;
    {
      const std::scoped_lock lock(waiting().mutex);
      taken.swap(waiting().entries);
    }
    if (taken.empty()) return;
    const nb::error_scope keep_pending_error;  // a deleter may run Python code
    for (const entry& each : taken) each.destroy(each.owner);
  }

 private:
  struct entry {
    void* owner;
    deleter destroy;
  };

  struct waiting_list {
    std::mutex mutex;
    std::vector<entry> entries;
    bool is_scheduled = false;
  };

  // Never destroyed, since views in statics may outlive it.
  static waiting_list& waiting() {
    static auto* const list = new waiting_list;
    return *list;
  }

  static bool holds_gil() noexcept {
#ifdef Py_LIMITED_API
    return false;  // the stable ABI cannot tell
#else
    return PyGILState_Check() != 0;
#endif
  }

  static int on_main_thread(void* /*unused*/) noexcept {
    {
      const std::scoped_lock lock(waiting().mutex);
      waiting().is_scheduled = false;
    }
    release_waiting();
    return 0;
  }
};

}  // namespace ndcuda::detail::python
