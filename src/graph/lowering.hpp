// Flattens expression graphs into a list of values in which nothing repeats.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "graph/fusion.hpp"
#include "graph/job_builder.hpp"

namespace ndcuda::detail {

/// Where the sources of staged nodes go.
class stager {
 public:
  /// The temporary that will hold `source`. `is_split` says that only its size calls for one.
  virtual int stage(const node_ptr& source, bool is_split) = 0;

  /// Whether the statement is being recorded in the capture that a `replayed` leaf belongs to.
  virtual bool replays(const node& leaf) const = 0;

 protected:
  ~stager() = default;
};

/// Values come after their arguments. It is a job's program, without the limits.
class lowering {
 public:
  /// With `nests_rows`, a reduction inside a fold's input joins the job too, if it is along the
  /// same axes and is broadcast back.
  lowering(const frame& axes, bool nests_rows, stager& temporaries,
           std::pmr::memory_resource* arena);

  /// Adds what `root` needs, and an output, over the outer axes, that receives it.
  /// A job with folds cannot be split, so it gives false on passing a limit.
  bool add(const node_ptr& root, job_operand output);

  /// Gives later outputs other outer axes. The frame must fold like the first.
  void turn_to(const frame& axes);

  /// As `add`, for a fold whose input is too large for its job and comes from a temporary instead.
  void add_with_staged_input(const node& fold, job_operand output);

  job& result() { return built_.result(); }

 private:
  /// Inner nodes are those under a fold. They broadcast to the job's shape, not the outer one.
  int add_graph(const node_ptr& root, bool is_inner);
  bool joins_job(const node& leaf, bool is_inner);
  int add_leaf(const node& leaf, bool is_inner);
  int add_uniform(const node& leaf);
  job_operand operand_of(const node& leaf);
  int add_stored(const node_ptr& value, bool is_inner);

  job_builder built_;
  frame frame_;
  bool nests_rows_;
  stager& temporaries_;
  std::pmr::unordered_map<std::uintptr_t, int> shared_nodes_;  // by address, plus 1 if inner
};

}  // namespace ndcuda::detail
