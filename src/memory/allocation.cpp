// Makes storage: for new arrays, for borrowed memory, and for the standard allocators.
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "base/fork_safe_mutex.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/pointers.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "ndcuda/detail/write.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/memory.hpp"
#include "ordering/retirement.hpp"
#include "recording/recording.hpp"

namespace ndcuda::detail {
namespace {

// More than any address space, and small enough that sums of byte offsets cannot overflow.
constexpr std::int64_t max_bytes = std::int64_t{1} << 58;

/// The bytes from a non-empty layout's lowest element to the end of its highest, or -1 if too many.
std::int64_t spanned_bytes(const layout& elements, dtype type) {
  const std::int64_t limit = max_bytes / size_of(type);
  std::int64_t count = 1;
  for (int axis = 0; axis < elements.rank; ++axis) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(elements.shape[axis] - 1, elements.strides[axis], &reach) ||
        reach > limit || reach < -limit) {
      return -1;
    }
    count += std::abs(reach);
  }
  return count > limit ? -1 : count * size_of(type);
}

bool can_view_as(memory_kind actual, memory_kind wanted) {
  if (wanted == memory_kind::host) return actual != memory_kind::device;
  return actual == wanted || (actual == memory_kind::managed && wanted == memory_kind::device);
}

pointer_place checked_place(memory_kind kind, const void* data) {
  // Host memory goes unchecked, because asking would start CUDA.
  if (kind == memory_kind::host) return {kind};
  refuse_after_fork();
  if (device_count() == 0) return {kind};
  pointer_place found = place_of_pointer(data, "adapt");
  if (!can_view_as(found.kind, kind)) {
    throw interop_error(
        text("adapt: ", data, " is ", found.kind, " memory, not ", kind, " memory"));
  }
  found.kind = kind;
  return found;
}

storage_ptr new_storage(memory_kind kind, std::int64_t bytes, storage::aliasing aliases,
                        storage::first_use first) {
  if (kind == memory_kind::host) return std::make_shared<storage>(kind, 0, bytes, aliases);
  const int device = current_device();
  if (recording* const capture = this_thread_target.capture) {
    return capture->memory.allocate(kind, device, bytes);
  }
  release_some_finished();
  return std::make_shared<storage>(kind, device, bytes, aliases, first);
}

std::int64_t bytes_to_allocate(memory_kind kind, const layout& elements, dtype type) {
  if (element_count(elements.extents()) == 0) return 0;
  const std::int64_t bytes = spanned_bytes(elements, type);
  if (bytes < 0) {
    throw memory_error(text("allocate: ", type, " shape ", elements.extents(), " is too large for ",
                            kind, " memory"));
  }
  // A pitched array's last row has its padding too.
  return elements.rank == 0
             ? bytes
             : std::max(bytes, elements.shape[0] * elements.strides[0] * size_of(type));
}

allocation new_array_storage(memory_kind kind, std::int64_t bytes, storage::first_use first) {
  const bool is_in_loop = this_thread_target.watch != nullptr;
  storage_ptr memory = is_in_loop ? take_spare_storage(kind, bytes) : nullptr;
  const storage_origin origin = memory ? storage_origin::spare : storage_origin::array;
  if (!memory) memory = new_storage(kind, bytes, storage::aliasing::possible, first);
  if (is_in_loop) note_new_storage(memory, origin);
  void* const data = memory->bytes().data();
  return {storage::new_handle(std::move(memory)), data};
}

/// The storage behind each block that a standard allocator has handed out.
class container_blocks {
 public:
  void add(const storage_ptr& memory) {
    const std::scoped_lock lock(mutex_);
    is_used_ = true;
    by_address_.emplace(memory->bytes().data(), memory);
  }

  /// Returns the storage, so that it is destroyed outside the lock.
  storage_ptr remove(const void* first) {
    const std::scoped_lock lock(mutex_);
    auto found = by_address_.extract(first);
    return found ? std::move(found.mapped()) : nullptr;
  }

  storage_ptr find(memory_kind kind, std::span<const std::byte> part) {
    if (!is_used_) return nullptr;
    const std::scoped_lock lock(mutex_);
    const auto after = by_address_.upper_bound(part.data());
    if (after == by_address_.begin()) return nullptr;
    const storage_ptr& memory = std::prev(after)->second;
    const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(part.data()) + part.size();
    return can_view_as(memory->kind(), kind) && end <= memory->range().end ? memory : nullptr;
  }

 private:
  std::mutex& mutex_ = fork_safe_mutex<container_blocks>();
  std::map<const void*, storage_ptr> by_address_;
  std::atomic<bool> is_used_ = false;  // spares most programs the lock
};

// Never destroyed, since containers in statics may outlive it.
container_blocks& containers() {
  static auto* const blocks = new container_blocks;
  return *blocks;
}

}  // namespace

allocation allocate(memory_kind kind, const layout& elements, dtype type) {
  storage_ptr owner = new_storage(kind, bytes_to_allocate(kind, elements, type),
                                  storage::aliasing::impossible, storage::first_use::ordered);
  note_new_storage(owner, storage_origin::library);
  void* const data = owner->bytes().data();
  return {std::move(owner), data};
}

allocation allocate_array(memory_kind kind, const layout& elements, dtype type) {
  return new_array_storage(kind, bytes_to_allocate(kind, elements, type),
                           storage::first_use::unknown);
}

allocation allocate_result(memory_kind kind, const layout& elements, dtype type) {
  return new_array_storage(kind, bytes_to_allocate(kind, elements, type),
                           storage::first_use::ordered);
}

storage_ptr borrow(memory_kind kind, const void* data, const layout& elements, dtype type,
                   std::shared_ptr<const void> owner) {
  check_shape("adapt", elements.extents());
  if (element_count(elements.extents()) == 0) {
    const int device = kind == memory_kind::host || device_count() == 0 ? 0 : current_device();
    return std::make_shared<storage>(kind, device, borrowed_block{{}, std::move(owner)},
                                     storage::aliasing::impossible);
  }
  if (data == nullptr) {
    throw interop_error(text("adapt: the pointer is null, but the shape is ", elements.extents()));
  }
  // The GPU loads a complex number in one piece, where the CPU needs only its parts aligned.
  const int alignment = size_of(type) / (type >= dtype::complex64 && !runs_on_gpu(kind) ? 2 : 1);
  if (reinterpret_cast<std::intptr_t>(data) % alignment != 0) {
    throw interop_error(text("adapt: ", data, " is not aligned to the ", alignment, " bytes that ",
                             type, " needs"));
  }
  const std::int64_t bytes = spanned_bytes(elements, type);
  if (bytes < 0) {
    throw shape_error(text("adapt: shape ", elements.extents(), " with strides ", elements.steps(),
                           " spans more than the address space"));
  }
  std::byte* const lowest = static_cast<std::byte*>(const_cast<void*>(data)) +
                            reach_of(elements.extents(), elements.strides).lowest * size_of(type);
  const std::span spanned(lowest, static_cast<std::size_t>(bytes));
  if (kind != memory_kind::host) release_some_finished();
  storage_ptr known = containers().find(kind, spanned);
  // The container's own storage already knows its queued work, and outlasts it.
  if (known && !owner) return known;
  const pointer_place place =
      known ? pointer_place{known->kind(), known->device()} : checked_place(kind, data);
  borrowed_block block = {spanned, std::move(owner), place.gpu_offset};
  return std::make_shared<storage>(place.kind, place.device, std::move(block),
                                   storage::aliasing::possible);
}

void check_has_storage(const char* operation, const storage_ptr& memory) {
  if (memory) return;
  throw memory_error(
      text(operation, ": the array holds no storage; it is default-constructed or moved from"));
}

void* allocate_elements(memory_kind kind, std::size_t count, std::size_t item_size) {
  if (count > static_cast<std::size_t>(max_bytes) / item_size) {
    throw memory_error(text("allocate: ", count, " elements of ", item_size,
                            " bytes are too many for ", kind, " memory"));
  }
  if (count == 0) return nullptr;
  const storage_ptr memory = new_storage(kind, static_cast<std::int64_t>(count * item_size),
                                         storage::aliasing::possible, storage::first_use::unknown);
  memory->expose();
  // The container is about to construct its elements, and will not wait for anything.
  if (!is_capturing()) memory->wait_on_cpu(memory->range(), use::write);
  containers().add(memory);
  return memory->bytes().data();
}

void free_elements(void* first) noexcept { containers().remove(first); }

}  // namespace ndcuda::detail
