#include "cases/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>

#include "cases/memory.hpp"
#include "cases/random_array.hpp"

namespace bench {
namespace {

using event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;
using device_memory = std::unique_ptr<void, decltype(&cudaFree)>;

event make_event() {
  cudaEvent_t handle = nullptr;
  check_cuda(cudaEventCreate(&handle), "cudaEventCreate");
  return {handle, cudaEventDestroy};
}

device_memory allocate(index bytes) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes), "cudaMalloc");
  return {memory, cudaFree};
}

/// The time of one call in each batch.
std::vector<double> time_batches(const std::function<void()>& work, int batch_count, int calls) {
  std::vector<event> marks;
  marks.reserve(batch_count + 1);
  for (int mark = 0; mark <= batch_count; ++mark) marks.push_back(make_event());

  // The batch before the first mark warms up, and lets the CPU get ahead of the GPU.
  for (const event& mark : marks) {
    for (int call = 0; call < calls; ++call) work();
    check_cuda(cudaEventRecord(mark.get(), cudaStreamLegacy), "cudaEventRecord");
  }
  check_cuda(cudaEventSynchronize(marks.back().get()), "cudaEventSynchronize");

  std::vector<double> seconds;
  for (int batch = 0; batch < batch_count; ++batch) {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, marks[batch].get(), marks[batch + 1].get()),
               "cudaEventElapsedTime");
    seconds.push_back(1e-3 * milliseconds / calls);
  }
  return seconds;
}

double measure_copy_speed() {
  constexpr index bytes = index{256} << 20;
  const device_memory source = allocate(bytes);
  const device_memory destination = allocate(bytes);
  buffer{source.get(), bytes, true}.write([](void* elements) {
    fill_randomly(static_cast<float*>(elements), bytes / index{sizeof(float)}, 0);
  });
  const auto copy = [&] {
    check_cuda(cudaMemcpy(destination.get(), source.get(), bytes, cudaMemcpyDeviceToDevice),
               "cudaMemcpy");
  };
  // Every share depends on this figure, so it must not come from a GPU that is still waking up.
  time_batches(copy, 1, 200);
  return 2.0 * bytes / gpu_seconds(copy);
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double wall_seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double gpu_seconds(const std::function<void()>& work) {
  constexpr double batch_seconds = 4e-3;
  const double estimate = time_batches(work, 1, 1).front();
  const auto calls = static_cast<int>(std::clamp(batch_seconds / estimate, 1.0, 100.0));
  return median(time_batches(work, batches, calls));
}

double copy_speed() {
  static const double speed = measure_copy_speed();
  return speed;
}

}  // namespace bench
