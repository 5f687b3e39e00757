// Runs a small statement straight from its graph, since scheduling it would take longer.
#pragma once

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

class plain_use;

/// While one lives, every statement is scheduled, so that tests can reach jobs with small arrays.
/// No statement may be running when it begins or ends.
class scheduled_scope {
 public:
  scheduled_scope() { ++open_scopes; }
  scheduled_scope(const scheduled_scope&) = delete;
  scheduled_scope& operator=(const scheduled_scope&) = delete;
  ~scheduled_scope() { --open_scopes; }

  static bool is_open() { return open_scopes > 0; }

 private:
  static inline constinit int open_scopes = 0;
};

/// Gives the bits that the statement's jobs would. If the result is false, nothing has happened:
/// the statement is too large, must wait, is to be refused, or has a part that only jobs can do.
/// One that has not been resolved needs `names`.
bool try_small_statement(const assignment& statement, plain_use* names = nullptr);

}  // namespace ndcuda::detail
