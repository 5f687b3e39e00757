// What a recording holds: statements, library calls and loops, in the order of the program.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <variant>
#include <vector>

#include "cuda/graph_calls.hpp"
#include "cuda/launch.hpp"
#include "recording/dependencies.hpp"
#include "recording/kept_statement.hpp"

namespace ndcuda::detail {

struct recorded_launch {
  kernel_launch kernel;
  std::vector<std::uint64_t> arguments;
  std::vector<element_use> uses;
};

/// Neighbouring statements, which turn into launches when they are scheduled.
struct statement_run {
  std::deque<kept_statement> statements;
  std::vector<recorded_launch> launches;
};

/// What a library or a raw kernel has queued. Nothing overlaps it.
struct recorded_call {
  unique_graph nodes;
  std::int64_t kernels;
};

struct recorded_loop;
using recorded_item = std::variant<statement_run, recorded_call, recorded_loop>;

/// Items keep their addresses.
using recorded_block = std::list<recorded_item>;

/// The steps from `first` up to `end`. The arrays are back in their places after a *round*, which
/// is each of the parts in turn.
struct recorded_loop {
  std::int64_t rounds() const { return (end - first) / steps_in_part; }

  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t steps_in_part = 1;
  storage_ptr counter = nullptr;  ///< See kernels/loop_parameters.hpp.
  bool is_counter_read = false;

  /// If there is one, it must be true before each part, and a part is one step. Otherwise there is
  /// one part.
  storage_ptr flag = nullptr;
  std::list<recorded_block> parts = {};
};

/// Recorded work that has been scheduled, and the storage that it needs.
struct recorded_program {
  recorded_block work;
  std::vector<storage_use> uses;
  std::vector<storage_ptr> storages;
};

}  // namespace ndcuda::detail
