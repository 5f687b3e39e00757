#include "cuda/target.hpp"

#include <mutex>

#include "cuda/device.hpp"
#include "plan/tuning.hpp"

namespace ndcuda::detail {
namespace {

struct known_target {
  std::once_flag once;
  target gpu{};
};

target ask_for_target(int device) {
  const auto value = [device](cudaDeviceAttr which) { return attribute_of(device, which); };
  // Clocks are in kHz, and memory moves data on both edges of one.
  const double bus_bytes = value(cudaDevAttrGlobalMemoryBusWidth) / 8.0;
  return {.name = "this GPU",
          .architecture = architecture_of(device),
          .multiprocessors = value(cudaDevAttrMultiProcessorCount),
          .threads_per_multiprocessor = value(cudaDevAttrMaxThreadsPerMultiProcessor),
          .shared_bytes_per_multiprocessor = value(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
          .l2_bytes = value(cudaDevAttrL2CacheSize),
          .bytes_per_second = 2e3 * value(cudaDevAttrMemoryClockRate) * bus_bytes,
          .cycles_per_second = 1e3 * value(cudaDevAttrClockRate),
          .shared_bytes_per_block = value(cudaDevAttrMaxSharedMemoryPerBlock),
          .registers_per_multiprocessor = value(cudaDevAttrMaxRegistersPerMultiprocessor)};
}

}  // namespace

const target& target_of(int device) {
  if (current_tuning.pretended != nullptr) return *current_tuning.pretended;
  auto& known = state_of<known_target>(device);
  std::call_once(known.once, [&] { known.gpu = ask_for_target(device); });
  return known.gpu;
}

const target& current_target() {
  if (current_tuning.pretended != nullptr) return *current_tuning.pretended;
  return device_count() > 0 ? target_of(current_device()) : h200;
}

}  // namespace ndcuda::detail
