// The rare path of element access.
#include "ndcuda/detail/element_access.hpp"

#include "base/access_epoch.hpp"
#include "cuda/current.hpp"
#include "memory/storage.hpp"
#include "named/writes.hpp"
#include "ndcuda/detail/conventions.hpp"
#include "ndcuda/detail/indices.hpp"

namespace ndcuda::detail {

void check_index_count(std::size_t count, int_span shape) {
  if (count != shape.size() && !follows_xtensor.load(std::memory_order_relaxed))
    refuse_index_count(count, shape);
}

decoy* settle(const array_ref& array, use what, std::size_t index_count) {
  static constinit thread_local decoy unread = {};
  check_has_storage("element access", *array.owner);
  check_index_count(index_count, array.shape);
  storage& memory = **array.owner;
  if (is_settled(memory, what)) return &unread;

  const settled_epoch now = start_settling();
  const bool is_refused = memory.kind() != memory_kind::host && is_capturing();
  const std::atomic_ref saved_in(memory.saved_in);
  if (what == use::write && !is_refused && saved_in.load(std::memory_order_acquire) < now) {
    before_unseen_writes_to_all(memory);
    saved_in.store(now, std::memory_order_release);
  }
  const bool is_heard =
      this_thread_target.watch != nullptr || this_thread_target.capture != nullptr;
  if (is_heard || memory.may_be_busy(what)) wait_for_cpu(array, what);
  // The GPU may still be at work on another part of the storage.
  if (!is_element_access_heard() && !memory.may_be_busy(what)) {
    std::atomic_ref(memory.settled_in[static_cast<int>(what)])
        .store(now, std::memory_order_release);
  }
  return &unread;
}

}  // namespace ndcuda::detail
