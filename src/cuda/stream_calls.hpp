// The calls on a stream that must not run at once, whichever threads share it.
//
// A graph's launch is not atomic in CUDA's driver (seen in 580): a dependency that another thread
// gives the stream meanwhile can be lost, and later work then runs too early.
#pragma once

#include <cuda_runtime_api.h>

namespace ndcuda::detail {

void record_event(cudaEvent_t event, cudaStream_t on, const char* operation);
void wait_for_event(cudaStream_t waiting, cudaEvent_t event, const char* operation);
void launch_graph(cudaGraphExec_t executable, cudaStream_t on, const char* operation);

}  // namespace ndcuda::detail
