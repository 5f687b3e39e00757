// Ordering arrays against work that ndcuda did not queue.
#pragma once

#include "ndcuda/detail/exchange.hpp"

namespace ndcuda::detail {

/// Whether a GPU could have work queued on the array.
bool needs_ordering(const any_array& array);

/// The current stream if it is on the array's GPU, or else that GPU's legacy stream.
CUstream_st* stream_for(const any_array& array);

/// Makes later work on the array wait for what `producer` holds now.
void order_after(const any_array& array, CUstream_st* producer);

/// Keeps the memory until all that is queued on its GPU now has finished. Nothing waits.
void keep_until_gpu_catches_up(const storage_ptr& memory);

}  // namespace ndcuda::detail
