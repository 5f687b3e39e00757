// What NDCUDA_PROFILE gathers: a bounded number of rows, each for one kind of call from one stack.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/call_sites.hpp"

namespace ndcuda::detail {

struct call_totals {
  call_totals& operator+=(const call_totals& more);

  std::int64_t calls = 0;
  std::int64_t temporaries = 0;
  std::int64_t waits = 0;
  std::int64_t plain_steps = 0;  ///< These two are a loop's.
  std::int64_t replayed_steps = 0;
  double gpu_seconds = 0;
  double cpu_seconds = 0;  ///< With waiting, but without compiling.
  double compile_seconds = 0;
  double bytes = 0;                 ///< That statements on the GPU had to read and write.
  std::vector<std::int64_t> shape;  ///< The largest.
  bool has_shape = false;
  bool has_other_shapes = false;
};

struct profile_row {
  call_stack stack{};
  std::string subject;
  bool is_loop = false;
  call_totals totals;
};

/// Adds to the row with this stack and subject, and gives its number. The first call arranges for
/// the report at exit.
std::size_t add_to_profile(const profile_row& call);

void add_gpu_seconds(std::size_t row, double seconds);

}  // namespace ndcuda::detail
