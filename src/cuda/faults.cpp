#include "cuda/faults.hpp"

#include <atomic>
#include <memory>

#include "base/fault_tags.hpp"
#include "cuda/device.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// Null until a statement checks an index. It is never freed, since kernels may outlive statics.
constinit std::atomic<index_fault*> gpu_records = nullptr;

}  // namespace

index_fault* gpu_fault_record(int number) {
  static index_fault* const records = [] {
    void* block = nullptr;
    check_cuda(cudaHostAlloc(&block, fault_record_count * sizeof(index_fault),
                             cudaHostAllocPortable | cudaHostAllocMapped),
               "allocating the records of index errors");
    auto* const first = static_cast<index_fault*>(block);
    std::uninitialized_value_construct_n(first, fault_record_count);
    gpu_records.store(first, std::memory_order_release);
    return first;
  }();
  return records + number;
}

void report_gpu_faults(std::uint64_t records) {
  index_fault* const first = gpu_records.load(std::memory_order_acquire);
  if (first == nullptr) return;
  index_fault found{};
  for (int number = fault_record_count - 1; number >= 0; --number) {
    const std::atomic_ref tag(first[number].tag);
    if ((records >> number & 1) == 0 || tag.load() == 0) continue;
    const u64 index = std::atomic_ref(first[number].index).load();
    if (const u64 taken = tag.exchange(0); taken != 0) found = {index, taken};
  }
  if (found.tag == 0) return;
  throw index_error(fault_message(found.index, found.tag) +
                    " (in earlier work on the GPU; set NDCUDA_SYNC=1 to find the statement)");
}

}  // namespace ndcuda::detail
