// On some systems, such as WSL2 and Jetson, the CPU faults if it touches any managed memory while
// any kernel runs.
#pragma once

namespace ndcuda::detail {

/// False on such a system.
bool shares_managed_memory(int device);

/// Whether any GPU is of that kind.
bool is_managed_memory_ever_exclusive();

/// Called once work has been queued, on such a system.
void note_queued_work(int device) noexcept;

/// Whether work has been queued since the last `wait_for_every_gpu`.
bool may_any_gpu_be_busy() noexcept;

/// Leaves out the GPUs that have had no work.
void wait_for_every_gpu();

}  // namespace ndcuda::detail
