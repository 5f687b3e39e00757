#include "recording/launch_sink.hpp"

#include <algorithm>

#include "recording/loop_counter.hpp"

namespace ndcuda::detail {

void launch_sink::add_block(const recorded_block& block) {
  for (const recorded_item& each : block) {
    if (const auto* const run = std::get_if<statement_run>(&each)) {
      for (const recorded_launch& launch : run->launches) add_launch(launch);
    } else if (const auto* const call = std::get_if<recorded_call>(&each)) {
      add_call(*call);
    } else {
      add_loop(std::get<recorded_loop>(each));
    }
  }
}

void launch_sink::add_rounds(const recorded_loop& loop, std::int64_t rounds) {
  for (std::int64_t round = 0; round < rounds; ++round) {
    leads_.push_back({loop.counter.get(), round * loop.steps_in_part});
    add_block(loop.parts.front());
    leads_.pop_back();
  }
}

void launch_sink::count_rounds(const recorded_loop& loop, std::int64_t rounds) {
  if (loop.is_counter_read) add_own(counter_advance(loop, rounds * loop.steps_in_part));
}

const std::uint64_t* launch_sink::arguments_of(const recorded_launch& launch) {
  arguments_ = launch.arguments;
  for (const lead& each : leads_) {
    const auto is_counter = [&](const element_use& use) {
      return use.bytes.memory == each.counter;
    };
    if (each.steps != 0 && std::ranges::any_of(launch.uses, is_counter))
      move_ahead(*each.counter, each.steps, arguments_);
  }
  return arguments_.data();
}

}  // namespace ndcuda::detail
