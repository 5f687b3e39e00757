// What the kernel that counts a loop's steps is given. Both compilers read this file.
#pragma once

namespace ndcuda::detail {

/// A loop's counter holds the number of its present step and of those after it, so that one
/// graph can have several steps and count them all at once.
inline constexpr int counted_steps = 256;

/// Moving from one number to the next changes no address's alignment.
struct alignas(16) step_number {
  long long value;
};

struct loop_arguments {
  step_number* counter;
  long long steps;  ///< What is added to the present step, or else what it becomes.
  long long adds;

  // The loop goes on if the step is before `end`, and the flag is true or null.
  long long end;
  const bool* flag;
  long long condition_count;
  unsigned long long conditions[2];  ///< Those of the graph's nodes that are told so.
};

}  // namespace ndcuda::detail
