// Finds which of a job's integers are affine in its position, and so which of its reads by offset
// could be ordinary inputs.
#pragma once

#include <array>
#include <cstdint>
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

/// Whether an instruction applies the library's functor of this name.
inline bool calls(const instruction& step, std::string_view name) {
  return step.what == instruction::kind::operation && step.op->custom == nullptr &&
         step.op->name == name;
}

/// Null for any other instruction.
inline const window_operation* window_of(const instruction& step) {
  const bool is_window = step.what == instruction::kind::operation && step.op->custom == nullptr &&
                         std::string_view(step.op->name).starts_with("window_sum<");
  return is_window ? static_cast<const window_operation*>(step.op) : nullptr;
}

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

  /// The first bend that keeps a read from being affine.
  std::optional<bend> first_bend() const;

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
  std::optional<std::int64_t> constant(const instruction& step, int number) const;

  /// The offsets of a `load_at`, or of a window's first tap, if they can be an input's.
  std::optional<affine_value> affine_read(const instruction& step) const;

  const job& work_;
  list<fact> facts_;
  list<bool> is_needed_;  // by the simplified job
};

}  // namespace ndcuda::detail
