// Two calls on a stream that must not run at once, whichever threads share it.
//
// CUDA's driver (seen in 580) can lose a stream's wait for an event if another thread is launching
// a graph on that stream. Later work then runs too early.
#pragma once

#include <cuda_runtime_api.h>

namespace ndcuda::detail {

void wait_for_event(cudaStream_t waiting, cudaEvent_t event, const char* operation);
void launch_graph(cudaGraphExec_t executable, cudaStream_t on, const char* operation);

}  // namespace ndcuda::detail
