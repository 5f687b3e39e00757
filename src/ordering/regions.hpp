// Gives all storages whose addresses overlap one ledger.
//
// A region is the union of such storages. It grows while any is alive, and never shrinks.
#pragma once

#include <memory>

#include "ordering/ledger.hpp"

namespace ndcuda::detail {

/// The range must not be empty.
std::shared_ptr<ledger> join_region(byte_range range);

/// If the memory `lives_on`, so does the work that is queued on it, for a storage that comes later.
void leave_region(byte_range range, bool lives_on);

}  // namespace ndcuda::detail
