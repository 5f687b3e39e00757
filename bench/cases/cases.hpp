// The cases of the layout suite, for any program that wants to run them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ndcuda/detail/core.hpp"

namespace bench {

using index = std::int64_t;
using shape_list = std::vector<index>;

using statement_visitor = std::function<void(std::span<const ndcuda::detail::assignment>)>;

/// A statement with its inputs and result allocated. They live as long as this does.
struct workload {
  /// Builds and issues the statement, as a user's loop would. On the GPU it does not wait.
  std::function<void()> run;

  /// Fills the inputs, poisons the result, runs the statement once, and throws if an element is
  /// wrong. Until then the inputs hold anything.
  std::function<void()> check;

  /// Throws if another library's dense row-major elements, in the CPU's memory, are not the result.
  std::function<void(const void*)> check_rival;

  /// On the GPU, shows the statement without running it.
  std::function<void(const statement_visitor&)> inspect;

  /// On the GPU, the same statement on the same memory, seen through `adapt`.
  std::function<workload()> borrowed;

  /// Each needed input element read once, and each output element written once.
  index useful_bytes = 0;
};

struct layout_case {
  std::string name;     ///< Such as "triad".
  std::string variant;  ///< "round", "ragged1" and so on.
  shape_list shape;     ///< That of the main input, or of the result where inputs broadcast.
  double target = 0;    ///< The share of copy speed to reach on the GPU, or 0 if there is none.
  std::function<workload()> set_up;

  std::string full_name() const { return name + "/" + variant; }
};

/// Every case on the GPU, on its round shape and on seeded ragged ones.
std::vector<layout_case> gpu_cases();

/// Every case on one of its ragged shapes, whose arrays end inside a vector.
std::vector<layout_case> borrowed_cases();

/// Everyday operations outside the layout suite, on round and ragged shapes.
std::vector<layout_case> real_work_cases();

/// How many times fewer elements the host cases have.
inline constexpr int host_shrink = 16;

/// Every case on host arrays, on its round shape made `host_shrink` times smaller.
std::vector<layout_case> host_cases();

/// Likewise for the real work that host arrays can do.
std::vector<layout_case> host_work_cases();

/// Such as "8192x8192".
std::string to_text(const shape_list& shape);

}  // namespace bench
