// Two large buffers, from which statements take their operands in turn.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "layouts/statement.hpp"

namespace bench::layouts {

/// The inputs' buffer repeats this many random values, so the CPU knows every element. It is prime,
/// so that hardly any wrong stride finds the right value.
inline constexpr std::int64_t period = 65521;

const std::vector<number>& random_period(const element_type& type);

/// The element of the inputs' buffer at which an input's array starts. Each is aligned as a new
/// array would be. One past the last input gives the end.
std::int64_t input_start(const statement& work, std::size_t input);

/// What a statement's whole arrays take.
std::int64_t allocated_bytes(const statement& work);

class workspace {
 public:
  /// Has room for any one of the statements, in device or host memory.
  workspace(core::memory_kind where, std::span<const statement> statements);

  /// Holds no memory, but has aligned addresses: enough to plan for a GPU that may not be there.
  static workspace for_planning();

  core::memory_kind where() const { return where_; }

  /// It borrows from the statement and from this.
  core::assignment bind(const statement& work) const;

  /// Builds and issues the statement, as a user's loop would.
  void run(const statement& work) const;

  /// Fills the statement's inputs with repeats of its type's `random_period`.
  void fill_inputs(const statement& work) const;

  /// Sets every bit of the statement's destination.
  void poison_result(const statement& work) const;

  /// Waits for an element of the destination's array.
  number result_at(const statement& work, std::int64_t position) const;

 private:
  workspace() = default;
  void copy(void* to, const void* from, std::int64_t bytes) const;

  core::memory_kind where_ = core::memory_kind::device;
  core::allocation inputs_;
  core::allocation results_;
};

}  // namespace bench::layouts
