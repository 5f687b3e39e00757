// Finds which of a job's integers are affine in its position, and so which of its reads by offset
// could be ordinary inputs.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// A larger window stays a loop, since each tap takes two inputs.
inline constexpr int max_window_taps = 127;

/// A `window_sum`, and the `multiply_add` that takes one of its taps.
struct window_operation : operation {
  const operation* add_tap;
};

/// Whether an instruction applies a functor of the library whose name starts so.
inline bool calls_like(const instruction& step, std::string_view start) {
  return step.what == instruction::kind::operation && step.op->name[0] == start[0] &&
         step.op->custom == nullptr && std::strncmp(step.op->name, start.data(), start.size()) == 0;
}

inline bool calls(const instruction& step, std::string_view name) {
  return calls_like(step, name) && step.op->name[name.size()] == '\0';
}

/// Null for any other instruction.
inline const window_operation* window_of(const instruction& step) {
  return calls_like(step, "window_sum<") ? static_cast<const window_operation*>(step.op) : nullptr;
}

/// What a `quotient` with these operands divides by.
std::int64_t divisor_with(std::uint64_t magic, std::int64_t shift);

/// `offset + sum(position[i] * strides[i])`. A `bool` is 0 or 1.
struct affine_value {
  bool is_constant() const { return strides == decltype(strides){}; }

  std::int64_t offset = 0;
  std::array<std::int64_t, max_rank> strides{};
};

/// Where a value stops being affine along an axis.
struct bend {
  int axis;
  std::int64_t position;  ///< The first that follows another formula.
  bool repeats = false;   ///< It bends at each multiple of the position, which divides the extent.
};

class index_math {
 public:
  /// The job must be elementwise, and outlive this.
  explicit index_math(const job& work);

  /// The first bend that keeps a read from being affine, along one of the first `axes`.
  std::optional<bend> first_bend(int axes) const;

  /// The same job without the arithmetic that is known, and with inputs for the reads that are
  /// affine. It may pass the limits.
  job simplified() const;

 private:
  struct fact {
    std::optional<affine_value> value;
    std::optional<bend> bends;
    int source = -1;  ///< The instruction that a known condition chooses, or else this one.
  };
  class rules;
  class rewriter;

  const fact& argument(const instruction& step, int number) const {
    return item(facts_, item(facts_, item(step.arguments, number)).source);
  }
  const instruction& producer(const instruction& step, int number) const {
    return item(work_.program, argument(step, number).source);
  }
  const std::optional<affine_value>& value_of(const instruction& step, int number) const;
  std::optional<std::int64_t> constant(const instruction& step, int number) const;

  /// The offsets of a `load_at`, or of a window's first tap, if they can be an input's.
  std::optional<affine_value> affine_read(const instruction& step) const;

  const job& work_;
  list<fact> facts_;
  list<bool> is_needed_;  // by the simplified job
};

}  // namespace ndcuda::detail
