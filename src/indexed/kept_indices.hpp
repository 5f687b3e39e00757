// The indices that a `keep` or `drop` leaves on an axis, where the CPU knows them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/node.hpp"

namespace ndcuda::detail {

/// Index `i` is `first + i * step`, plus each jump that starts at or before `i`.
class kept_indices {
 public:
  /// Throws for an index that is out of range.
  kept_indices(int_span listed, bool is_dropped, std::int64_t extent);

  /// Whether they are evenly spaced and distinct, so that `applied_to` can choose them.
  bool is_range() const { return jumps_.empty() && step_ != 0; }
  layout applied_to(layout from, int axis) const;

  /// An int64 vector: a formula if they are nearly even, and otherwise a new array in `where`.
  node_ptr values(std::optional<memory_kind> where) const;

 private:
  struct jump {
    std::int64_t start;
    std::int64_t size;
  };

  void keep(const std::vector<std::int64_t>& kept);
  void drop(std::vector<std::int64_t> dropped);
  node_ptr formula() const;
  node_ptr table(memory_kind where) const;

  std::int64_t extent_;
  std::int64_t count_ = 0;
  std::int64_t first_ = 0;
  std::int64_t step_ = 1;
  std::vector<jump> jumps_;
};

}  // namespace ndcuda::detail
