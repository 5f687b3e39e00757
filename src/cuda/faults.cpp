#include "cuda/faults.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "base/fault_tags.hpp"
#include "cuda/device.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// Null until a statement checks an index. It is never freed, since kernels may outlive statics.
constinit std::atomic<index_fault*> gpu_records = nullptr;

constinit thread_local fault_set* postponed_faults = nullptr;

struct record_claims {
  int count = 0;
  std::uint64_t last_taken = 0;
  const void* borrowed = nullptr;
};

struct lease_table {
  std::mutex mutex;
  std::array<record_claims, fault_record_count> records;
  std::atomic<std::uint64_t> taken = 0;
};

lease_table& leases() {
  static auto* const table = new lease_table;  // never destroyed, since statics may hold streams
  return *table;
}

int take_record(const void* borrowed) {
  lease_table& table = leases();
  const std::scoped_lock lock(table.mutex);
  auto found = std::ranges::find(table.records, borrowed, &record_claims::borrowed);
  if (borrowed == nullptr || found == table.records.end()) {
    found = std::ranges::min_element(table.records, {}, [](const record_claims& each) {
      return std::pair(each.count, each.last_taken);
    });
  }
  *found = {found->count + 1, ++table.taken, borrowed};
  return static_cast<int>(found - table.records.begin());
}

}  // namespace

fault_lease::fault_lease(const void* borrowed) : number_(take_record(borrowed)) {}

fault_lease::~fault_lease() {
  lease_table& table = leases();
  const std::scoped_lock lock(table.mutex);
  --table.records[static_cast<std::size_t>(number_)].count;
}

fault_set faults_of_borrowed(const void* borrowed) {
  lease_table& table = leases();
  if (table.taken == 0) return 0;
  const std::scoped_lock lock(table.mutex);
  const auto found = std::ranges::find(table.records, borrowed, &record_claims::borrowed);
  return found == table.records.end() ? 0 : fault_set{1} << (found - table.records.begin());
}

index_fault* fault_lease::record() const {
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
  return records + number_;
}

void report_gpu_faults(fault_set records) {
  index_fault* const first = gpu_records.load(std::memory_order_acquire);
  if (first == nullptr) return;
  if (postponed_faults != nullptr) {
    *postponed_faults |= records;
    return;
  }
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

void with_faults_postponed(const std::function<void()>& work) {
  fault_set records = 0;
  fault_set* const outer = std::exchange(postponed_faults, &records);
  try {
    work();
  } catch (...) {
    postponed_faults = outer;
    throw;
  }
  postponed_faults = outer;
  report_gpu_faults(records);
}

}  // namespace ndcuda::detail
