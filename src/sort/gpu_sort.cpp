// Chooses how the GPU sorts, by estimates of time that were fitted on an H200.
#include <algorithm>
#include <cmath>

#include "base/integers.hpp"
#include "sort/jobs.hpp"

namespace ndcuda::detail {
namespace {

/// Selection takes six launches or more, where rows that fit a block take one.
bool prefers_selection(const sort_job& job) {
  return job.indices != nullptr && job.kept <= job.length / 128 &&
         (job.length > 4096 || job.rows * job.length >= std::int64_t{1} << 22);
}

// Times are in picoseconds.
constexpr double launch_time = 5e6;

constexpr double radix_least_tile = 6000;

/// Of `blocks` that each take `slots` elements or padding. Fewer than fill the GPU are no quicker.
double time_of_blocks(std::int64_t blocks, std::int64_t slots, double each_slot) {
  constexpr std::int64_t multiprocessors = 128;
  return static_cast<double>(std::max(blocks, multiprocessors) * slots) * each_slot;
}

/// Of launches that each visit every element.
double time_of_passes(const sort_job& job, int passes, int launches, double each_element) {
  return launches * launch_time +
         static_cast<double>(job.rows * job.length) * passes * each_element;
}

bool has_wide_keys(const sort_job& job) { return job.format.bytes == 8; }
bool has_indices(const sort_job& job) { return job.indices != nullptr; }

double network_time(const sort_job& job) {
  const int levels = levels_over(job.length);
  const double each = (0.75 + 0.048 * levels * levels) * (network_word_bytes(job) == 8 ? 3 : 1);
  return time_of_blocks(job.rows, std::int64_t{1} << levels, each);
}

double block_radix_time(const sort_job& job) {
  const double each_byte = (has_wide_keys(job) ? 3 : 2.4) * (has_indices(job) ? 1.15 : 1);
  return time_of_blocks(job.rows, round_up(job.length, block_radix_step),
                        1.2 + each_byte * job.format.bytes);
}

double radix_time(const sort_job& job) {
  const int passes = job.format.bytes;
  const double each = (has_wide_keys(job) ? 6 : 4.5) * (has_indices(job) ? 1.35 : 1);
  // A short row leaves most of its tile empty.
  const double waste = std::max(1.0, radix_least_tile / static_cast<double>(job.length));
  return time_of_passes(job, passes, passes + 1, each * waste);
}

double merge_time(const sort_job& job) {
  const std::int64_t run = std::min(job.length, merge_tile);
  const std::int64_t runs_per_row = divide_up(job.length, run);
  const int passes = levels_over(runs_per_row);
  // Runs take whole threads, unless several fit one.
  const std::int64_t runs_per_block = run <= merge_step
                                          ? merge_tile / merge_step * (merge_step / run)
                                          : merge_tile / round_up(run, merge_step);
  const double scale = has_wide_keys(job) ? 1.5 : 1;
  return time_of_blocks(divide_up(job.rows * runs_per_row, runs_per_block), merge_tile,
                        scale * (1.2 + 1.15 * std::log2(static_cast<double>(run)))) +
         time_of_passes(job, passes, 2 * passes, scale * (has_indices(job) ? 6.6 : 3.9));
}

struct method {
  void (*queue)(const sort_job&, scratch_parts&, cudaStream_t);
  double (*time)(const sort_job&);
  std::int64_t (*longest)(const sort_job&);
};

constexpr method special_methods[] = {
    {queue_network_sort, network_time, longest_for_network},
    {queue_block_radix_sort, block_radix_time, longest_for_block_radix},
    {queue_radix_sort, radix_time, longest_for_radix}};

}  // namespace

void queue_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  if (prefers_selection(job)) return queue_selection(job, scratch, on);
  auto* queue = queue_merge_sort;
  if (has_indices(job) || (job.kept == job.length && job.format.flip == 0)) {
    double least = merge_time(job);
    for (const method& each : special_methods) {
      const double time = each.time(job);
      if (time >= least || job.length > each.longest(job)) continue;
      least = time;
      queue = each.queue;
    }
  }
  queue(job, scratch, on);
}

}  // namespace ndcuda::detail
