// Things that were dropped while the GPU was still using them.
//
// They are released by later library calls, with no lock held. Releasing may run anyone's code,
// which a CUDA callback may not do, and which should not appear on a thread of ours.
#pragma once

#include <memory>
#include <vector>

#include "cuda/timeline.hpp"

namespace ndcuda::detail {

/// Releases `resource` now if all of `uses` have finished, and otherwise once they have.
void retire(std::shared_ptr<const void> resource, std::vector<moment> uses);

/// Leaves `resource` for a later call to release.
void release_later(std::shared_ptr<const void> resource);

/// Stops at the first that is still busy, which goes to the back. It is cheap enough for any call.
void release_some_finished() noexcept;

void release_all_finished() noexcept;

}  // namespace ndcuda::detail
