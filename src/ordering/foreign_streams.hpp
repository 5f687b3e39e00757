// Orders storage against the streams of other libraries. A null stream is the legacy one, and no
// stream is touched after the call returns. Those that take a handle throw inside a capture.
#pragma once

#include <cuda_runtime_api.h>

#include "memory/storage.hpp"

namespace ndcuda::detail {

/// Makes `consumer` wait for the queued work on `memory` that conflicts with the use it intends.
void make_stream_wait(storage& memory, cudaStream_t consumer, use intended);

/// Counts what `producer` holds now as a use of all of `memory`, for later work to wait for. The
/// work may not touch it at all, so no expression goes stale.
void record_foreign_work(storage& memory, cudaStream_t producer, use what);
void record_foreign_work(storage& memory, timeline& line, use what);

}  // namespace ndcuda::detail
