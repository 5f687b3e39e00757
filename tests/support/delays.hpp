// Kernels that hold up a stream, so that a race or a needless wait is certain and not a chance.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "jit/kernel_cache.hpp"
#include "support/effects.hpp"

inline bool is_rehearsal = false;

/// Runs `scenario` twice. Compiling and loading take longer than a delay and may wait for the GPU,
/// so the first run has no delays and the second has no new kernels.
template <class Scenario>
void rehearsed(const Scenario& scenario) {
  for (const bool is_first : {true, false}) {
    is_rehearsal = is_first;
    scenario();
    nd::synchronize();
  }
}

/// Spins on a stream until the flag, if there is one, is set or the time has passed.
inline void spin(cudaStream_t on, const void* flag, std::uint64_t nanoseconds) {
  static cudaKernel_t kernel = nd::detail::find_kernel(
      std::array<std::uint64_t, 1>{0x5b19}, nd::device::current().properties().architecture, [] {
        return std::string(R"(
          __device__ unsigned long long now() {
            unsigned long long time;
            asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
            return time;
          }
          extern "C" __global__ void ndcuda_kernel(const volatile int* flag, unsigned long long limit) {
            const unsigned long long start = now();
            while (now() - start < limit && (flag == nullptr || *flag == 0)) {}
          })");
      });
  if (is_rehearsal) nanoseconds = 0;
  void* arguments[] = {static_cast<void*>(&flag), &nanoseconds};
  ASSERT_EQ(cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, on), cudaSuccess);
}

/// Makes a stream's later work late, without the library knowing.
inline void delay_stream(cudaStream_t late, std::uint64_t microseconds = 50'000) {
  spin(late, nullptr, 1000 * microseconds);
}

inline void delay(std::uint64_t microseconds = 50'000) {
  delay_stream(nd::stream::current().native_handle(), microseconds);
}

/// Holds a stream until it is opened or destroyed. If the code under test waits for it, it gives
/// way after some seconds and `is_holding` fails.
class gate {
 public:
  explicit gate(const nd::stream& held) : held_(held), passed_(close(held)) {}
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() { open(); }

  bool is_holding() const { return is_rehearsal || !passed_.is_done(); }

  void open() {
    std::atomic_ref(flag_(0)).store(1);
    held_.synchronize();
  }

 private:
  nd::event close(const nd::stream& held) {
    spin(held.native_handle(), flag_.data(), 5'000'000'000);
    return nd::event(held);
  }

  nd::pinned_ndarray<int, 1> flag_ = {0};
  nd::stream held_;
  nd::event passed_;
};

template <class Work>
void on(const nd::stream& target, const Work& work) {
  const nd::stream_scope scope(target);
  work();
}

template <class Space = nd::space::device>
nd::ndarray<int, 1, Space> filled(int value, std::int64_t size = 4) {
  return nd::full({size}, value);
}
