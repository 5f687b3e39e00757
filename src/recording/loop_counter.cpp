#include "recording/loop_counter.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "jit/compiler.hpp"
#include "jit/kernel_cache.hpp"
#include "kernels/loop_parameters.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::int64_t step_bytes = sizeof(step_number);

storage_ptr loop_storage(int device, std::int64_t bytes) {
  return std::make_shared<storage>(memory_kind::device, device, bytes,
                                   storage::aliasing::impossible);
}

recorded_launch counting_launch(const recorded_loop& loop, std::int64_t steps, bool adds,
                                loop_test test) {
  const int architecture = architecture_of(loop.counter->device());
  // As in a statement's key, the address of a literal tells it from all others.
  static constexpr const char* name = "nd_count_steps";
  const std::array<std::uint64_t, 1> key = {reinterpret_cast<std::uintptr_t>(name)};
  recorded_launch launch;
  launch.kernel = {.kernel = find_kernel(key, architecture, [] { return counter_source(name); }),
                   .blocks = 1,
                   .threads = counted_steps,
                   .may_start_early = architecture >= 90};
  loop_arguments arguments = {
      .counter = static_cast<step_number*>(step_in(loop.counter).data),
      .steps = steps,
      .adds = adds ? 1 : 0,
      .end = test.end,
      .flag = loop.flag ? static_cast<const bool*>(flag_in(loop.flag).data) : nullptr,
      .condition_count = std::ssize(test.conditions),
      .conditions = {}};
  std::ranges::copy(test.conditions, arguments.conditions);
  launch.arguments.resize(sizeof arguments / sizeof(std::uint64_t));
  std::memcpy(launch.arguments.data(), &arguments, sizeof arguments);
  launch.uses.push_back({{loop.counter.get(), loop.counter->range(), use::write}});
  if (loop.flag) launch.uses.push_back({{loop.flag.get(), loop.flag->range(), use::read}});
  return launch;
}

}  // namespace

const std::int64_t most_steps_ahead = counted_steps - 1;

std::string counter_source(const char* name) {
  return text("#define ", entry_name, " ", name, "\n#include \"kernels/loops.cuh\"\n",
              "extern \"C\" __global__ void ", entry_name,
              "(const __grid_constant__ ndcuda::detail::loop_arguments loop) {\n",
              "  ndcuda::detail::count_steps(loop);\n}\n");
}

storage_ptr new_counter(int device) { return loop_storage(device, counted_steps * step_bytes); }

storage_ptr new_flag(int device) { return loop_storage(device, sizeof(bool)); }

array_ref step_in(const storage_ptr& counter, std::int64_t ahead) {
  return {&counter, counter->bytes().data() + ahead * step_bytes, dtype::int64, {}, {}};
}

array_ref flag_in(const storage_ptr& flag) {
  return {&flag, flag->bytes().data(), dtype::boolean, {}, {}};
}

// Users never see the counter's address, so a word that lies in it is no scalar of theirs.
void move_ahead(const storage& counter, std::int64_t steps, std::span<std::uint64_t> arguments) {
  const byte_range numbers = counter.range();
  for (std::uint64_t& word : arguments) {
    if (word >= numbers.begin && word < numbers.end)
      word += static_cast<std::uint64_t>(steps * step_bytes);
  }
}

recorded_launch counter_start(const recorded_loop& loop, loop_test test) {
  return counting_launch(loop, loop.first, false, test);
}

recorded_launch counter_advance(const recorded_loop& loop, std::int64_t steps, loop_test test) {
  return counting_launch(loop, steps, true, test);
}

}  // namespace ndcuda::detail
