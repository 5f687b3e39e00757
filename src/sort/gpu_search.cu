// Searching rows and picking elements from them, on the GPU.
#include "sort/jobs.hpp"
#include "sort/launch.cuh"

namespace ndcuda::detail {
namespace {

using std::int64_t;

template <class Bits>
__global__ void search_rows(search_job job) {
  const key_map<Bits> key_of(job.format);
  for_each_item(job.rows * job.count, [&](int64_t i) {
    const int64_t row = job.rows == 1 ? 0 : i / job.count;
    job.positions[i] =
        count_before(static_cast<const Bits*>(job.sorted) + row * job.length, job.length,
                     static_cast<const Bits*>(job.values)[i], key_of, job.is_right);
  });
}

/// A warp takes each chunk.
template <class Bits>
__global__ void keep_distinct(distinct_job job, int64_t chunks) {
  const auto* const sorted = static_cast<const Bits*>(job.sorted);
  auto* const output = static_cast<Bits*>(job.output);
  const key_map<Bits> key_of(job.format);
  const int lane = threadIdx.x % warp_lanes;
  for_each_item(chunks * warp_lanes, [&](int64_t thread) {
    const int64_t chunk = thread / warp_lanes;
    int64_t found = output != nullptr && chunk > 0 ? job.counts[chunk - 1] : 0;
#pragma unroll 4
    for (int step = 0; step < distinct_job::chunk; step += warp_lanes) {
      const int64_t i = chunk * distinct_job::chunk + step + lane;
      const bool is_new = i < job.length && is_first_of_value(sorted, i, key_of);
      const unsigned votes = __ballot_sync(~0U, is_new);
      if (is_new && output != nullptr)
        output[found + __popc(votes & ((1U << lane) - 1))] = sorted[i];
      found += __popc(votes);
    }
    if (output == nullptr && lane == 0) job.counts[chunk] = found;
  });
}

template <class Bits>
__global__ void gather_rows(gather_job job) {
  for_each_item(job.rows * job.count, [&](int64_t i) {
    static_cast<Bits*>(job.output)[i] = static_cast<const Bits*>(
        job.input)[i / job.count * job.length + job.indices[i % job.count]];
  });
}

}  // namespace

void queue_gpu_job(const search_job& job, cudaStream_t on) {
  with_bits(job.format, [&]<class Bits>(Bits) {
    launch_over(search_rows<Bits>, job.rows * job.count, on, job);
  });
}

void queue_gpu_job(const distinct_job& job, cudaStream_t on) {
  const int64_t chunks = divide_up(job.length, distinct_job::chunk);
  with_bits(job.format, [&]<class Bits>(Bits) {
    launch_over(keep_distinct<Bits>, chunks * warp_lanes, on, job, chunks);
  });
}

void queue_gpu_job(const gather_job& job, cudaStream_t on) {
  with_bits(job.format, [&]<class Bits>(Bits) {
    launch_over(gather_rows<Bits>, job.rows * job.count, on, job);
  });
}

}  // namespace ndcuda::detail
