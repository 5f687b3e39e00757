// Indices that a kernel found out of range, which the next wait for its stream reports.
//
// A kernel notes one in a record in pinned memory. Each stream or graph that checks indices leases
// a record, and a wait looks at the set of records whose work it has waited for.
#pragma once

#include <cstdint>
#include <functional>

namespace ndcuda::detail {

struct index_fault;

/// A bit for each record.
using fault_set = std::uint64_t;
inline constexpr int fault_record_count = 64;
inline constexpr fault_set all_fault_records = ~fault_set{0};

/// A claim on the record with the fewest claims, and among those the one taken longest ago.
class fault_lease {
 public:
  /// `borrowed` identifies a stream that is not ours, or is null. Such a stream may have several
  /// timelines, together or in turn, so it gets the record that it had before.
  explicit fault_lease(const void* borrowed = nullptr);
  fault_lease(const fault_lease&) = delete;
  fault_lease& operator=(const fault_lease&) = delete;
  ~fault_lease();

  fault_set as_set() const { return fault_set{1} << number_; }

  /// Every GPU can write it.
  index_fault* record() const;

 private:
  int number_;
};

/// The record that was last leased for a borrowed stream, if it has not passed to another since.
fault_set faults_of_borrowed(const void* borrowed);

/// Clears a set of records, and throws for the first that held a fault.
void report_gpu_faults(fault_set records);

/// Calls `work`, and only then reports what the waits inside it would have, so that an error in
/// earlier work cannot leave it half done.
void with_faults_postponed(const std::function<void()>& work);

}  // namespace ndcuda::detail
