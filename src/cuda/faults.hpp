// Indices that a kernel found out of range, which the next wait for its stream reports.
#pragma once

#include <cstdint>

namespace ndcuda::detail {

struct index_fault;

/// Streams share this many records, so that a set of them is one word.
inline constexpr int fault_record_count = 64;
inline constexpr std::uint64_t all_fault_records = ~std::uint64_t{0};

/// A record in pinned memory, which every GPU can write.
index_fault* gpu_fault_record(int number);

/// Clears a set of records, and throws for the first that held a fault.
void report_gpu_faults(std::uint64_t records);

}  // namespace ndcuda::detail
