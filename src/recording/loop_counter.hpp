// The memory in which the GPU counts a loop's steps, and the launches that count them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "recording/recorded_work.hpp"

namespace ndcuda::detail {

storage_ptr new_counter(int device);
storage_ptr new_flag(int device);

/// The int64 number of the step that is `ahead` of the present one. It borrows `counter`.
array_ref step_in(const storage_ptr& counter, std::int64_t ahead = 0);
array_ref flag_in(const storage_ptr& flag);

/// A recorded launch can serve for steps up to this far ahead.
extern const std::int64_t most_steps_ahead;

/// Makes a launch that reads a counter read the number of a later step.
void move_ahead(const storage& counter, std::int64_t steps, std::span<std::uint64_t> arguments);

/// What a launch tells conditional nodes: that the step is before `end`, and any flag is true.
struct loop_test {
  std::span<const cudaGraphConditionalHandle> conditions;
  std::int64_t end = 0;
};

/// What NVRTC compiles, for a kernel of this name.
std::string counter_source(const char* name);

recorded_launch counter_start(const recorded_loop& loop, loop_test test = {});
recorded_launch counter_advance(const recorded_loop& loop, std::int64_t steps, loop_test test = {});

}  // namespace ndcuda::detail
