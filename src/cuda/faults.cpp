#include "cuda/faults.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// A tag holds the call in its low bits, then whether the index is unsigned, then the extent.
constexpr std::uint64_t unsigned_bit = 8;
constexpr int extent_shift = 4;

// Null until a statement checks an index. It is never freed, since kernels may outlive statics.
constinit std::atomic<index_fault*> gpu_records = nullptr;

std::string message_for(const index_fault& fault) {
  const std::string index = (fault.tag & unsigned_bit) != 0
                                ? text(fault.index)
                                : text(static_cast<std::int64_t>(fault.index));
  return text(name_of(static_cast<indexer>(fault.tag % unsigned_bit)), ": index ", index,
              " is out of range for extent ", fault.tag >> extent_shift);
}

}  // namespace

const char* name_of(indexer call) {
  static constexpr std::array names = {"take", "take_along_axis", "put", "put_along_axis",
                                       "scatter_add"};
  return names.at(static_cast<std::size_t>(call) - 1);
}

std::uint64_t fault_tag(indexer call, std::int64_t extent, bool is_unsigned) {
  return static_cast<std::uint64_t>(extent) << extent_shift | (is_unsigned ? unsigned_bit : 0) |
         static_cast<std::uint64_t>(call);
}

void report(const index_fault& record) {
  if (record.tag != 0) throw index_error(message_for(record));
}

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
  throw index_error(message_for(found) +
                    " (in earlier work on the GPU; set NDCUDA_SYNC=1 to find the statement)");
}

}  // namespace ndcuda::detail
