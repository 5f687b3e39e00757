// What a kept statement reads, writes and computes, as far as merging needs to know.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "recording/fold_order.hpp"
#include "recording/kept_statement.hpp"

namespace ndcuda::detail {

/// Elements that a statement reads or writes.
struct touched {
  touched(node_ptr array, bool is_at_position);

  bool may_overlap(const touched& other) const;

  /// Whether both are walked alike over `shape`, from the same or different starts.
  bool moves_like(const touched& other, int_span shape) const;

  /// Whether each position of `shape` has the same element in both.
  bool coincides(const touched& other, int_span shape) const;

  node_ptr leaf;
  footprint elements;
  byte_range bytes;  ///< For any values of its late indices.
  std::uint64_t displacement_id;
  bool is_positional;  ///< Whether it is walked in step with the statement's shape.
};

using touched_list = std::vector<touched>;

bool any_pair(const touched_list& first, const touched_list& second, const auto& test) {
  return std::ranges::any_of(first, [&](const touched& a) {
    return std::ranges::any_of(second, [&](const touched& b) { return test(a, b); });
  });
}

bool overlap(const touched_list& first, const touched_list& second);

/// Whether two of these share memory at different positions of `shape`.
bool cross(const touched_list& first, const touched_list& second, int_span shape);

/// Late indices that may be out of range, each as its unknown, shift and extent.
using doubtful_indices = std::set<std::array<std::uint64_t, 3>>;

/// After a merge it may overstate, since a value that is overwritten takes its reads away.
struct surveyed {
  surveyed() = default;
  explicit surveyed(kept_statement kept);

  int_span shape() const { return statement.assignments.front().elements.extents(); }

  kept_statement statement;
  touched_list reads;
  touched_list writes;                ///< The destinations come in order.
  doubtful_indices stopping_indices;  ///< If one is out of range, its kernel writes nothing.
  int operations = 0;                 ///< Without those of late indices.

  /// It has one shape, and is either elementwise with no need of a temporary, or has small folds.
  bool may_share_kernel = true;
  bool is_affine = true;
  bool may_fail = false;  ///< Computing its values may find a bad index.
  bool has_fast_product = false;

  node_ptr fold;                            ///< Any of its folds.
  mutable std::optional<fold_order> order;  ///< Theirs, once it has been needed.
};

}  // namespace ndcuda::detail
