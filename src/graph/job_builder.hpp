// Appends values to a job's program, so that none is there twice.
#pragma once

#include <cstdint>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// Each function gives the number of the value, whether it is new or not. None minds the limits.
class job_builder {
 public:
  /// The shape must outlive the job.
  job_builder(job::kind what, int_span shape, std::uint32_t folded_axes,
              std::pmr::memory_resource* arena);

  int add_input(const job_operand& input);

  /// Equal scalars stay apart unless they are one leaf, or a kernel would depend on which values
  /// happen to be equal. `addressed` is null unless the leaf is an address.
  int add_scalar(const node& leaf, const job_operand* addressed);

  /// An operation or a fold.
  int add_step(const operation& op, const argument_list& arguments);

  void add_output(int value, const job_operand& output);

  job& result() { return result_; }

 private:
  int intern(const instruction& value, std::uint64_t hash);
  bool are_equal(const instruction& a, const instruction& b) const;
  void grow_table();

  struct slot {
    std::uint32_t hash = 0;
    int value = -1;
  };

  job result_;
  list<slot> table_;  // open addressing, which needs no allocation for each value
};

}  // namespace ndcuda::detail
