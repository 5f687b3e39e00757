#include "memory/storage.hpp"

#include <cstdlib>
#include <utility>

#include "base/counters.hpp"
#include "base/integers.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "layout/strides.hpp"
#include "memory/allocator.hpp"
#include "ndcuda/error.hpp"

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

/// Returns the GPU that the memory belongs to.
int check_pointer_space(memory_kind kind, const void* data) {
  // Host memory goes unchecked, because asking would start CUDA.
  if (kind == memory_kind::host || device_count() == 0) return 0;
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, data), "adapt");
  const memory_kind actual = found.type == cudaMemoryTypeDevice    ? memory_kind::device
                             : found.type == cudaMemoryTypeManaged ? memory_kind::managed
                             : found.type == cudaMemoryTypeHost    ? memory_kind::pinned
                                                                   : memory_kind::host;
  if (actual != kind && !(actual == memory_kind::managed && kind == memory_kind::device)) {
    throw interop_error(text("adapt: ", data, " is ", actual, " memory, not ", kind, " memory"));
  }
  return found.device;
}

}  // namespace

storage::storage(memory_kind kind, int device, std::int64_t bytes) : kind_(kind), device_(device) {
  if (bytes == 0) return;
  void* const block =
      allocate_bytes(kind, device, static_cast<std::size_t>(round_up(bytes, chunk_bytes)));
  bytes_ = {static_cast<std::byte*>(block), static_cast<std::size_t>(bytes)};
  counters.bytes_in_use.add(bytes);
}

storage::storage(memory_kind kind, int device, std::span<std::byte> bytes,
                 std::shared_ptr<const void> owner)
    : kind_(kind), is_borrowed_(true), device_(device), bytes_(bytes), owner_(std::move(owner)) {}

storage::~storage() {
  if (queued_.load() != finished_.load() && (owner_ || !is_borrowed_)) {
    const device_guard on(device_);
    ignore_cuda_error(cudaStreamSynchronize(current_stream()));
  }
  if (is_borrowed_ || bytes_.empty()) return;
  free_bytes(kind_, device_, bytes_.data());
  counters.bytes_in_use.add(-std::ssize(bytes_));
}

void storage::wait_until_idle() {
  const std::uint64_t queued = queued_.load(std::memory_order_acquire);
  if (finished_.load(std::memory_order_acquire) == queued) return;
  const device_guard on(device_);
  check_cuda(cudaStreamSynchronize(current_stream()), "waiting for the GPU");
  finished_.store(queued, std::memory_order_release);
}

allocation allocate(memory_kind kind, const layout& elements, dtype type) {
  std::int64_t bytes = 0;
  if (element_count(elements.extents()) != 0) {
    bytes = spanned_bytes(elements, type);
    if (bytes < 0) {
      throw memory_error(text("allocate: ", type, " shape ", elements.extents(),
                              " is too large for ", kind, " memory"));
    }
    // A pitched array's last row has its padding too.
    if (elements.rank > 0)
      bytes = std::max(bytes, elements.shape[0] * elements.strides[0] * size_of(type));
  }
  auto owner =
      std::make_shared<storage>(kind, kind == memory_kind::host ? 0 : current_device(), bytes);
  void* const data = owner->bytes().data();
  return {std::move(owner), data};
}

storage_ptr borrow(memory_kind kind, const void* data, const layout& elements, dtype type,
                   std::shared_ptr<const void> owner) {
  check_shape("adapt", elements.extents());
  if (element_count(elements.extents()) == 0) {
    return std::make_shared<storage>(kind, 0, std::span<std::byte>(), std::move(owner));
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
  return std::make_shared<storage>(kind, check_pointer_space(kind, data),
                                   std::span(lowest, static_cast<std::size_t>(bytes)),
                                   std::move(owner));
}

void check_has_storage(const char* operation, const storage_ptr& memory) {
  if (memory) return;
  throw memory_error(
      text(operation, ": the array holds no storage; it is default-constructed or moved from"));
}

void wait_for_cpu(const storage_ptr& memory) {
  if (memory) memory->wait_until_idle();
}

}  // namespace ndcuda::detail
