// Indices that a kernel found out of range, which the next wait for its stream reports.
#pragma once

#include <cstdint>

#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/detail/ops/indexed.hpp"

namespace ndcuda::detail {

const char* name_of(indexer call);

/// What a fault's message needs, beside the index.
std::uint64_t fault_tag(indexer call, std::int64_t extent, bool is_unsigned);

/// Throws `index_error` if the record holds a fault.
void report(const index_fault& record);

/// Streams share this many records, so that a set of them is one word.
inline constexpr int fault_record_count = 64;
inline constexpr std::uint64_t all_fault_records = ~std::uint64_t{0};

/// A record in pinned memory, which every GPU can write.
index_fault* gpu_fault_record(int number);

/// Clears a set of records, and throws for the first that held a fault.
void report_gpu_faults(std::uint64_t records);

}  // namespace ndcuda::detail
