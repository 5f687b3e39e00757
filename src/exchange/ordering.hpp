// Ordering arrays against work that ndcuda did not queue.
#pragma once

#include "ndcuda/detail/exchange.hpp"

namespace ndcuda::detail {

/// Whether a GPU could have work queued on the array.
bool needs_ordering(const any_array& array);

/// Whether another library may touch the elements on the CPU: pinned ones whichever stream it
/// names, and managed ones if it names none.
bool is_used_by_cpu(const any_array& array, bool names_stream);

/// The current stream if it is on the array's GPU, or else that GPU's legacy stream.
CUstream_st* stream_for(const any_array& array);

/// Makes later work on the array wait for what `producer` holds now.
void order_after(const any_array& array, CUstream_st* producer);

/// Counts all that is queued on the memory's GPU now as a use of it, and keeps the memory until
/// that has finished. During a capture on any thread, a later call does this.
void record_work_of_every_stream(const storage_ptr& memory, use what) noexcept;

}  // namespace ndcuda::detail
