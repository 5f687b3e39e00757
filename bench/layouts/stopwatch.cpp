#include "layouts/stopwatch.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <vector>

#include "cuda/device.hpp"
#include "ndcuda/stream.hpp"

namespace bench::layouts {
namespace {

// It gives way after some milliseconds, in case the work waits for the GPU.
constexpr const char* hold_source = R"(
  __global__ void hold(unsigned long long released, int number) {
    const long long start = clock64();
    while (*reinterpret_cast<const volatile int*>(released) < number &&
           clock64() - start < 20000000) {}
  })";

std::shared_ptr<int> pinned_zero() {
  void* memory = nullptr;
  ndcuda::detail::check_cuda(cudaMallocHost(&memory, sizeof(int)), "cudaMallocHost");
  return {new (memory) int(0), cudaFreeHost};
}

}  // namespace

stopwatch::stopwatch() : code_(hold_source), hold_(code_, "hold"), released_(pinned_zero()) {}

double stopwatch::seconds(const std::function<void()>& work) {
  constexpr double batch_seconds = 300e-6;
  constexpr double long_enough_alone = 1e-3;
  constexpr int least_calls = 2;
  constexpr int most_calls = 10;
  const double estimate = quickest_batch(work, 1, 1);
  if (estimate > long_enough_alone) return estimate;
  const double calls = std::clamp<double>(batch_seconds / estimate, least_calls, most_calls);
  return quickest_batch(work, 2, static_cast<int>(calls));
}

double stopwatch::quickest_batch(const std::function<void()>& work, int batches, int calls) {
  const int number = *released_ + 1;
  ndcuda::launch({1, 1}, hold_, reinterpret_cast<std::uint64_t>(released_.get()), number);
  work();  // leaves the caches as each timed call does
  std::vector<ndcuda::event> marks;
  marks.emplace_back(ndcuda::timing::on);
  for (int batch = 0; batch < batches; ++batch) {
    for (int call = 0; call < calls; ++call) work();
    marks.emplace_back(ndcuda::timing::on);
  }
  std::atomic_ref(*released_).store(number);
  double quickest = std::numeric_limits<double>::infinity();
  for (int batch = 0; batch < batches; ++batch) {
    quickest = std::min(quickest, marks[batch + 1].seconds_since(marks[batch]) / calls);
  }
  return quickest;
}

}  // namespace bench::layouts
