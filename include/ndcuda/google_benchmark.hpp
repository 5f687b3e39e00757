// Reports GPU times through Google Benchmark, whose header you include yourself.
//
//     void scale(benchmark::State& state) { nd::report(state, nd::measure([&] { y = 2 * x; })); }
//     BENCHMARK(scale)->Apply(nd::gpu_timed);
#pragma once

#include "ndcuda/timing.hpp"

namespace ndcuda {

/// For `Apply`: the benchmark runs once, and its time is the one given to `report`.
inline constexpr auto gpu_timed = [](auto* benchmark) {
  benchmark->Iterations(1)->UseManualTime();
};

/// Takes the place of the loop over a `benchmark::State`. It sets the counters "spread", if there
/// are samples, and "GB/s" and "share", if there is a speed.
template <class State>
void report(State& state, const timing_result& result) {
  while (state.KeepRunning()) state.SetIterationTime(result.seconds);
  if (!result.samples.empty()) state.counters["spread"] = result.spread;
  if (result.bytes_per_second == 0) return;
  state.counters["GB/s"] = result.bytes_per_second / 1e9;
  state.counters["share"] = result.share_of_copy;
}

}  // namespace ndcuda
