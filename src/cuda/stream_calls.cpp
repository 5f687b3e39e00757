#include "cuda/stream_calls.hpp"

#include <array>
#include <functional>
#include <mutex>

#include "cuda/device.hpp"

namespace ndcuda::detail {
namespace {

/// By handle, since a borrowed stream has many timelines. Streams that share one lose little.
std::mutex& mutex_of(cudaStream_t stream) {
  static constinit std::array<std::mutex, 251> mutexes;  // a prime, as handles are aligned
  return mutexes[std::hash<cudaStream_t>()(stream) % mutexes.size()];
}

}  // namespace

void wait_for_event(cudaStream_t waiting, cudaEvent_t event, const char* operation) {
  const std::scoped_lock lock(mutex_of(waiting));
  check_cuda(cudaStreamWaitEvent(waiting, event, 0), operation);
}

void launch_graph(cudaGraphExec_t executable, cudaStream_t on, const char* operation) {
  const std::scoped_lock lock(mutex_of(on));
  check_cuda(cudaGraphLaunch(executable, on), operation);
}

}  // namespace ndcuda::detail
