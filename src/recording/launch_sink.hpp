// Walks scheduled work, for a stream or a graph that takes its launches.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "recording/recorded_work.hpp"

namespace ndcuda::detail {

/// Where launches go, in the order of the program.
class launch_sink {
 public:
  launch_sink(const launch_sink&) = delete;
  launch_sink& operator=(const launch_sink&) = delete;
  virtual ~launch_sink() = default;

  void add_block(const recorded_block& block);

  /// Lays rounds end to end, from the counter's present step, and does not move the counter.
  void add_rounds(const recorded_loop& loop, std::int64_t rounds);

  void count_rounds(const recorded_loop& loop, std::int64_t rounds);

  /// The launch is kept for as long as this sink.
  void add_own(recorded_launch launch) { add_launch(own_.emplace_back(std::move(launch))); }

 protected:
  explicit launch_sink(int device) : device_(device) {}
  explicit launch_sink(const launch_sink* outer) : device_(outer->device_), leads_(outer->leads_) {}

  virtual void add_launch(const recorded_launch& launch) = 0;
  virtual void add_call(const recorded_call& call) = 0;
  virtual void add_loop(const recorded_loop& loop) = 0;

  int device() const { return device_; }

  /// They last until the next call.
  const std::uint64_t* arguments_of(const recorded_launch& launch);

 private:
  /// How far the launches at hand are ahead of a loop's counter.
  struct lead {
    const storage* counter;
    std::int64_t steps;
  };

  int device_;
  std::vector<lead> leads_;
  std::vector<std::uint64_t> arguments_;
  std::deque<recorded_launch> own_;
};

}  // namespace ndcuda::detail
