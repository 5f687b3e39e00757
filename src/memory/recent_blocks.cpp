#include "memory/recent_blocks.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cuda/device.hpp"
#include "memory/host_memory.hpp"
#include "memory/managed_pool.hpp"
#include "ordering/regions.hpp"

namespace ndcuda::detail {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t max_recent_blocks = 0;
#else
constexpr std::size_t max_recent_blocks = 16;
#endif

void free_recent_block(const recent_block& block) {
  const auto first = reinterpret_cast<std::uintptr_t>(block.data);
  leave_region({first, first + block.bytes}, false);
  if (block.kind == memory_kind::host) {
    free_for_cpu(block.kind, block.data, block.bytes);
  } else if (!has_lost_gpu_to_fork()) {
    free_managed(block.device, {block.data, block.bytes});
  }
}

struct recent_list {
  ~recent_list();

  std::array<recent_block, max_recent_blocks + 1> blocks;  // oldest first
  std::size_t count = 0;
};

// Destructors of other thread-locals may drop arrays after the list has gone.
constinit thread_local recent_list* open_recent_list = nullptr;
constinit thread_local bool has_had_recent_list = false;

recent_list::~recent_list() {
  try {
    free_recent_blocks();
  } catch (const std::exception&) {
    // Ignore it: the rest stay allocated.
  }
  open_recent_list = nullptr;
}

}  // namespace

recent_block take_recent_block(memory_kind kind, int device, std::size_t bytes) noexcept {
  recent_list* const list = open_recent_list;
  if (list == nullptr) return {};
  recent_block* const end = list->blocks.data() + list->count;
  for (recent_block* each = end; each != list->blocks.data();) {
    --each;
    if (each->bytes != bytes || each->kind != kind || each->device != device) continue;
    recent_block found = std::move(*each);
    std::move(each + 1, end, each);
    --list->count;
    return found;
  }
  return {};
}

void keep_recent_block(recent_block block) {
  if (!std::exchange(has_had_recent_list, true)) {
    static thread_local recent_list list;
    open_recent_list = &list;
  }
  recent_list* const list = open_recent_list;
  if (list == nullptr) return free_recent_block(block);
  list->blocks[list->count] = std::move(block);
  if (list->count != max_recent_blocks) {
    ++list->count;
    return;
  }
  const recent_block oldest = std::move(list->blocks[0]);
  std::ranges::move(list->blocks.begin() + 1, list->blocks.end(), list->blocks.begin());
  free_recent_block(oldest);
}

void free_recent_blocks() {
  for (recent_list* const list = open_recent_list; list != nullptr && list->count > 0;)
    free_recent_block(std::exchange(list->blocks[--list->count], {}));
}

}  // namespace ndcuda::detail
