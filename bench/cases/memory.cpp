#include "cases/memory.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

// Pinning is slow, so one buffer, large enough for most cases, serves until the process ends.
void* staging(index bytes) {
  constexpr index least_capacity = index{544} << 20;
  static void* memory = nullptr;
  static index capacity = 0;
  if (bytes > capacity) {
    check_cuda(cudaFreeHost(memory), "cudaFreeHost");
    memory = nullptr;
    capacity = 0;
    const index wanted = std::max(bytes, least_capacity);
    check_cuda(cudaMallocHost(&memory, wanted), "cudaMallocHost");
    capacity = wanted;
  }
  return memory;
}

}  // namespace

void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
  }
}

void buffer::write(const std::function<void(void*)>& produce) const {
  void* const reachable = on_gpu ? staging(bytes) : data;
  produce(reachable);
  if (on_gpu) check_cuda(cudaMemcpy(data, reachable, bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
}

const void* buffer::read() const {
  if (!on_gpu) return data;
  void* const reachable = staging(bytes);
  check_cuda(cudaMemcpy(reachable, data, bytes, cudaMemcpyDeviceToHost), "cudaMemcpy");
  return reachable;
}

void buffer::poison() const {
  if (on_gpu) {
    check_cuda(cudaMemset(data, 0xff, bytes), "cudaMemset");
  } else {
    std::memset(data, 0xff, bytes);
  }
}

}  // namespace bench
