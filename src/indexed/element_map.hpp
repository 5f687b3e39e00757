// Where a view's elements are, as an expression. Slicing the view slices that expression, and the
// view is read as a `take` and written as a `put`.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "graph/node.hpp"
#include "ndcuda/detail/indexed.hpp"

namespace ndcuda::detail {

/// Some elements of an array. Both nodes have the shape of the result.
struct chosen_elements {
  /// All of them, as they are.
  static chosen_elements of(const layout& array);

  chosen_elements changed(const std::function<node_ptr(const node_ptr&)>& change) const;
  chosen_elements taken(const index_choice& chosen) const;

  node_ptr offsets;       ///< From the array's lowest element.
  node_ptr wanted;        ///< False where an index is out of range. Null is true.
  bool is_whole = false;  ///< Whether they are all of the array's, in row-major order.
};

/// It holds its nodes as a named expression does, so a write to an index array does not move it.
class element_map : public map_head {
 public:
  element_map(const layout& array, const chosen_elements& chosen, memory_kind where);

  /// The layout of the array that it chooses from, with no offset.
  const layout& array() const { return array_; }
  bool is_whole() const { return is_whole_; }
  chosen_elements chosen() const;

  /// These count from the array's first element.
  std::int64_t offset_at(std::int64_t position) const;
  const std::int64_t* filled_table() const;

 private:
  layout array_;
  bool is_whole_;
  held_node offsets_;
  std::optional<held_node> wanted_;

  mutable std::mutex filling_;
  mutable std::vector<std::int64_t> entries_;
  mutable std::atomic<std::int64_t> single_lookups_ = 0;
};

/// Computes an int64 node into packed memory of the CPU.
void compute_on_cpu(const node_ptr& values, std::int64_t* results);

/// Writes `values`, which broadcast, to elements of `array`.
void scatter_to(const char* operation, const array_ref& array, const chosen_elements& chosen,
                const node_ptr& values, combining how, memory_kind where);

}  // namespace ndcuda::detail
