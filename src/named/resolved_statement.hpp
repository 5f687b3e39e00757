// Where a statement meets the rule that an expression means the values of when it was written.
#pragma once

#include <span>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// A statement whose leaves mean whatever their memory holds when it runs. Nothing checks it
/// again, so a copy may be scheduled after later writes have been recorded.
class resolved_statement {
 public:
  /// Throws `stale_error` if an operand's values are gone.
  explicit resolved_statement(std::span<const assignment> written);

  std::span<const assignment> parts() const { return parts_; }

 private:
  std::span<const assignment> parts_;
};

/// The same for one value.
node_ptr resolved(const node_ptr& value);

}  // namespace ndcuda::detail
