// Flattens expression graphs into a list of values in which nothing repeats.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// Where the sources of staged nodes go.
class stager {
 public:
  /// The temporary that will hold `source`.
  virtual int stage(const node_ptr& source) = 0;

 protected:
  ~stager() = default;
};

/// Values come after their arguments. It is a job's program, without the limits.
class lowering {
 public:
  lowering(int_span shape, stager& temporaries, std::pmr::memory_resource* arena);

  /// Adds what `root` needs, and returns its value's number. Throws if an operand is stale.
  int add(const node_ptr& root);

  job& result() { return result_; }

 private:
  int add_leaf(const node& leaf);
  int intern(const instruction& value, std::uint64_t hash);
  bool are_equal(const instruction& a, const instruction& b) const;
  void grow_table();

  struct slot {
    std::uint32_t hash = 0;
    int value = -1;
  };

  job result_;
  stager& temporaries_;
  std::pmr::unordered_map<const node*, int> shared_nodes_;
  list<slot> table_;  // open addressing, which needs no allocation for each value
};

}  // namespace ndcuda::detail
