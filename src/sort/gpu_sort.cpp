// Chooses how the GPU sorts.
#include <limits>

#include "sort/jobs.hpp"

namespace ndcuda::detail {
namespace {

/// Selection takes six launches or more, where rows that fit a block take one.
bool prefers_selection(const sort_job& job) {
  return job.indices != nullptr && job.kept <= job.length / 128 &&
         (job.length > 4096 || job.rows * job.length >= std::int64_t{1} << 22);
}

/// Radix sort has launches of its own for each row. Merging takes a pass for each doubling.
bool prefers_radix(const sort_job& job) {
  if (job.length < std::int64_t{1} << (job.rows == 1 ? 16 : 22)) return false;
  return job.indices == nullptr ? job.kept == job.length && job.format.flip == 0
                                : job.length <= std::numeric_limits<std::uint32_t>::max();
}

}  // namespace

void queue_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  if (prefers_selection(job)) return queue_selection(job, scratch, on);
  if (prefers_radix(job)) return queue_radix_sort(job, scratch, on);
  queue_merge_sort(job, scratch, on);
}

}  // namespace ndcuda::detail
