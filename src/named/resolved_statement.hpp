// Where a statement meets the rule that an expression means the values of when it was written.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "named/saving.hpp"

namespace ndcuda::detail {

/// A statement whose leaves mean whatever their memory holds when it runs. Nothing checks it
/// again, so a copy may be scheduled after later writes have been recorded.
///
/// Making it counts the statement's expressions as used, and saves those that it would overwrite.
/// It throws `stale_error` if an operand's values are gone.
class resolved_statement {
 public:
  resolved_statement(std::span<const assignment> written, memory_kind where);
  resolved_statement(const node_ptr& effect, memory_kind where);
  resolved_statement(const resolved_statement&) = delete;
  resolved_statement& operator=(const resolved_statement&) = delete;

  /// Unless it is finished or has written something, its expressions no longer count as used.
  ~resolved_statement();

  /// They may have more outputs, in which named reductions keep their results, and read earlier
  /// ones.
  std::span<const assignment> parts() const { return parts_; }

  /// Call it once the statement has run or been recorded.
  void finish();

 private:
  /// A named reduction that has no result yet.
  struct keeper {
    node_ptr reduction;
    node_ptr fold;
    node_ptr room;
  };

  explicit resolved_statement(memory_kind where) : where_(where) {}

  template <class Visit>
  void for_each_root(const Visit& visit) const;
  void prepare();
  void use_reductions();
  void keep_results(std::span<const node_ptr> reductions, replacement_table& results);
  void keep_in_advance(std::vector<keeper> waiting, replacement_table& results);

  memory_kind where_;
  std::span<const assignment> given_;
  const node_ptr* effect_ = nullptr;
  std::span<const assignment> parts_;
  std::vector<assignment> rewritten_;
  std::vector<keeper> fused_;
  write_set writes_;
  overlap_search overwritten_{writes_};
  std::uint64_t walk_ = 0;
  std::uint64_t submissions_before_ = UINT64_MAX;
  bool has_readers_ = false;
  bool is_finished_ = false;
};

/// Throws `stale_error` if an operand's values are gone.
void refuse_if_stale(const node& value);

/// Counts a value that work other than a statement reads as used. Throws if it is stale.
void note_use(const node& read);

}  // namespace ndcuda::detail
