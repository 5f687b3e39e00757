// Gives expressions graphs that a write cannot change.
#pragma once

#include <span>
#include <vector>

#include "graph/replacements.hpp"
#include "named/write_set.hpp"

namespace ndcuda::detail {

/// Whether a statement is a save, which uses no expression and overwrites no operand.
bool is_save(std::span<const assignment> statement);
void execute_save(std::span<const assignment> statement, memory_kind where);

/// The storage of some array in a graph, or null.
const storage* memory_under(const node& value);

/// A dense array for the values of an expression or fold that reads arrays.
node_ptr room_for(const node& value, memory_kind where);

/// The outermost folds of a reduction, which mostly has one.
std::vector<node_ptr> folds_under(const node& reduction);
node_ptr all_of_fold(const node_ptr& fold);

/// The array that a fold has kept its values in, if that is good in this thread's recording.
node_ptr result_of(const node& fold);
/// The same, or one from before a loop's recording. A capture's replays compute those afresh.
node_ptr result_to_reuse(const node& fold);
void set_result(const node& fold, node_ptr array, memory_kind where);

/// How many times as many bytes a graph reads as it gives.
double shrinkage_of(const node& value);

/// Saves what expressions need of the elements that are about to be written. They share copies.
class saver {
 public:
  explicit saver(overlap_search& search) : search_(search) {}

  /// A graph with the values of a held node, which reads none of those elements.
  node_ptr out_of_reach(const node_ptr& held);

 private:
  /// A stretch of one storage, and the copy of it.
  struct stretch {
    storage_ptr memory;
    byte_range range;
    node_ptr copy;
  };

  node_ptr with_kept_results(const node_ptr& value);
  std::vector<stretch> stretches_under(std::span<const node* const> arrays) const;
  node_ptr with_old_elements(const node_ptr& value, std::span<const node* const> arrays,
                             std::vector<stretch> needed, memory_kind where);

  overlap_search& search_;
  std::vector<stretch> copied_;
};

}  // namespace ndcuda::detail
