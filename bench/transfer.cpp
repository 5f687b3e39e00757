// Copies between the CPU and the GPU, against plain CUDA.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <stdexcept>

#include "bare_kernel.hpp"
#include "cases/memory.hpp"
#include "cases/timing.hpp"
#include "examples/pipeline.hpp"
#include "ndcuda/xtensor.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;

constexpr std::size_t transfer_elements = std::size_t{1} << 26;
constexpr std::size_t bytes = transfer_elements * sizeof(float);

float value_at(std::size_t position) { return static_cast<float>(position % 1'000'003); }

void fill(float* values) {
  for (std::size_t i = 0; i < transfer_elements; ++i) values[i] = value_at(i);
}

/// The median times of `ours` and `baseline`, which take turns.
std::array<double, 2> race(const std::function<void()>& ours,
                           const std::function<void()>& baseline) {
  const auto seconds_of = [](const std::function<void()>& work) {
    return wall_seconds([&] {
      work();
      nd::synchronize();
    });
  };
  return medians_in_turn([&] { return seconds_of(ours); }, [&] { return seconds_of(baseline); });
}

measurement measure_pageable(bool is_upload) {
  constexpr double target = 2.5;
  auto on_cpu = xt::xtensor<float, 1>::from_shape({transfer_elements});
  fill(on_cpu.data());
  nd::device_ndarray<float, 1> on_gpu = nd::to_device(on_cpu);
  std::fill_n(on_cpu.data(), transfer_elements, -1.0F);
  nd::copy(on_cpu, on_gpu);
  for (std::size_t i = 0; i < transfer_elements; ++i) {
    if (on_cpu.data()[i] != value_at(i)) throw std::runtime_error("the round trip is wrong");
  }

  const auto [ours, plain] = race(
      [&] { is_upload ? nd::copy(on_gpu, on_cpu) : nd::copy(on_cpu, on_gpu); },
      [&] {
        check_cuda(cudaMemcpy(is_upload ? on_gpu.data() : on_cpu.data(),
                              is_upload ? on_cpu.data() : on_gpu.data(), bytes, cudaMemcpyDefault),
                   "cudaMemcpy");
      });
  return {{ours},
          "256 MiB",
          {{"GB_per_s", 1e-9 * bytes / ours, 1},
           {"baseline_GB_per_s", 1e-9 * bytes / plain, 1},
           {"speedup", plain / ours},
           {"target", target}},
          plain / ours >= target * (1 - noise)};
}

/// The example's pipeline in plain CUDA, with an event for each dependency.
class hand_ordered_pipeline {
 public:
  explicit hand_ordered_pipeline(int chunk_size)
      : chunk_size_(chunk_size),
        buffers_(nd::device_ndarray<float, 2>::from_shape({slots, chunk_size})) {
    nd::synchronize();
  }

  void run(float* out, const float* in, int chunks) {
    const std::size_t chunk_bytes = chunk_size_ * sizeof(float);
    for (std::ptrdiff_t chunk = 0; chunk < chunks; ++chunk) {
      float* buffer = buffers_.data() + chunk % slots * chunk_size_;
      const auto stage = [&](std::size_t number, const auto& queue_work) {
        cudaStream_t on = streams_[number].native_handle();
        const auto& done = events_[chunk % slots];
        check_cuda(cudaStreamWaitEvent(on, done[(number + 2) % 3].native_handle()), "waiting");
        queue_work(on);
        check_cuda(cudaEventRecord(done[number].native_handle(), on), "cudaEventRecord");
      };
      const auto copy = [&](float* to, const float* from, cudaStream_t on) {
        check_cuda(cudaMemcpyAsync(to, from, chunk_bytes, cudaMemcpyDefault, on), "copying");
      };
      void* arguments[] = {static_cast<void*>(&buffer)};
      stage(0, [&](cudaStream_t on) { copy(buffer, in + chunk * chunk_size_, on); });
      stage(1, [&](cudaStream_t on) { kernel_.launch(chunk_size_ / 1024, 256, arguments, on); });
      stage(2, [&](cudaStream_t on) { copy(out + chunk * chunk_size_, buffer, on); });
    }
  }

 private:
  static constexpr int slots = example::pipeline::slots;
  static constexpr const char* source = R"(
extern "C" __global__ void compute(float4* values) {
  float4& v = values[blockIdx.x * blockDim.x + threadIdx.x];
  v = {sqrtf(v.x) + 1, sqrtf(v.y) + 1, sqrtf(v.z) + 1, sqrtf(v.w) + 1};
})";

  int chunk_size_;
  nd::device_ndarray<float, 2> buffers_;
  bare_kernel kernel_{source, "compute"};
  // Only their handles are used.
  std::array<nd::stream, 3> streams_;
  std::array<std::array<nd::event, 3>, slots> events_;
};

measurement measure_pipeline(int chunks) {
  const int chunk_size = static_cast<int>(transfer_elements) / chunks;
  auto in = nd::pinned_ndarray<float, 2>::from_shape({chunks, chunk_size});
  auto out = nd::pinned_ndarray<float, 2>::from_shape({chunks, chunk_size});
  fill(in.data());
  example::pipeline automatic(chunk_size);
  hand_ordered_pipeline by_hand(chunk_size);
  const std::array<std::function<void()>, 2> runs = {
      [&] { automatic.run(out, in); }, [&] { by_hand.run(out.data(), in.data(), chunks); }};
  for (const auto& run : runs) {
    out = 0;
    run();
    nd::synchronize();
    for (std::size_t i = 0; i < transfer_elements; ++i) {
      if (out.data()[i] != std::sqrt(value_at(i)) + 1) throw std::runtime_error("a chunk is wrong");
    }
  }
  const auto [ours, baseline] = race(runs[0], runs[1]);
  return compare_times("256 MiB", ours, baseline, 1.1, milliseconds);
}

}  // namespace

void add_transfer_rows() {
  const table pageable = {"Between an xtensor array and the GPU, against cudaMemcpy", true};
  add_row(pageable, "transfer/upload", [] { return measure_pageable(true); });
  add_row(pageable, "transfer/download", [] { return measure_pageable(false); });
  const table chunked = {
      "Upload, compute and download on three streams, against hand-placed events", true};
  for (const int chunks : {16, 64, 256}) {
    add_row(chunked, "pipeline/" + std::to_string(chunks) + "_chunks",
            [chunks] { return measure_pipeline(chunks); });
  }
}

}  // namespace bench
