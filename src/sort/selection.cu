// Keeps a few of each row with one read of it. The best k elements lie in the k groups of
// neighbours whose own best elements are best, so only the groups' bests and those groups need
// sorting.
#include "sort/jobs.hpp"
#include "sort/launch.cuh"

namespace ndcuda::detail {
namespace {

using std::int64_t;

constexpr int group_lanes = 8;

struct grouping {
  int64_t size;  ///< A power of two.
  int64_t per_row;
};

/// Balances the two sorts, but keeps enough groups to fill the GPU.
grouping grouping_for(const sort_job& job) {
  int64_t size = 32;
  while (size < 512 && 2 * size * size * job.kept <= job.length) size *= 2;
  return {size, divide_up(job.length, size)};
}

template <class Bits>
__global__ void find_group_bests(sort_job job, grouping groups, key_for<Bits>* bests) {
  const key_map<Bits> key_of(job.format);
  const unsigned lanes = ((1U << group_lanes) - 1)
                         << (threadIdx.x % 32 / group_lanes * group_lanes);
  for_each_item(job.rows * groups.per_row * group_lanes, [&](int64_t thread) {
    const int64_t group = thread / group_lanes;
    const int64_t first = group % groups.per_row * groups.size;
    const Bits* const input =
        static_cast<const Bits*>(job.input) + group / groups.per_row * job.length + first;
    const int count = static_cast<int>(min(groups.size, job.length - first));
    auto best = ~key_for<Bits>{0};
    for (int i = threadIdx.x % group_lanes; i < count; i += 4 * group_lanes) {
      // Rereading the last element, in place of a branch, lets the loads overlap.
      Bits held[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) held[j] = input[min(i + j * group_lanes, count - 1)];
#pragma unroll
      for (int j = 0; j < 4; ++j) best = min(best, key_of(held[j]));
    }
    for (int step = 1; step < group_lanes; step *= 2) {
      best = min(best, __shfl_xor_sync(lanes, best, step));
    }
    if (threadIdx.x % group_lanes == 0) bests[group] = best;
  });
}

template <class Bits>
__global__ void gather_groups(sort_job job, grouping groups, const int64_t* chosen,
                              key_for<Bits>* candidates) {
  const key_map<Bits> key_of(job.format);
  for_each_item(job.rows * job.kept * groups.size, [&](int64_t i) {
    const int64_t choice = i / groups.size;
    const int64_t index = chosen[choice] * groups.size + i % groups.size;
    const Bits* const row = static_cast<const Bits*>(job.input) + choice / job.kept * job.length;
    // Padding comes after the row's last element, so a stable sort never prefers it.
    candidates[i] = index < job.length ? key_of(row[index]) : ~key_for<Bits>{0};
  });
}

/// Turns indices among the candidates into indices in the row, and fetches the values.
template <class Bits>
__global__ void resolve_candidates(sort_job job, grouping groups, const int64_t* chosen) {
  for_each_item(job.rows * job.kept, [&](int64_t i) {
    const int64_t row = i / job.kept;
    const int64_t candidate = job.indices[i];
    const int64_t index =
        chosen[row * job.kept + candidate / groups.size] * groups.size + candidate % groups.size;
    job.indices[i] = index;
    if (job.values == nullptr) return;
    static_cast<Bits*>(job.values)[i] =
        static_cast<const Bits*>(job.input)[row * job.length + index];
  });
}

template <class Bits>
void select_in_groups(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  using key = key_for<Bits>;
  const grouping groups = grouping_for(job);
  const int64_t choices = job.rows * job.kept;
  key* const bests = scratch.take<key>(job.rows * groups.per_row);
  int64_t* const ranked = scratch.take<int64_t>(choices);
  int64_t* const chosen = scratch.take<int64_t>(choices);
  key* const candidates = scratch.take<key>(choices * groups.size);
  const auto launch = [&](auto kernel, int64_t count, auto... arguments) {
    if (!scratch.is_measuring()) launch_over(kernel, count, on, job, groups, arguments...);
  };
  const auto sort = [&]<class T>(const T* input, int64_t length, T* values, int64_t* indices) {
    queue_sort({{.bytes = sizeof(T)}, job.rows, length, job.kept, input, values, indices}, scratch,
               on);
  };

  launch(find_group_bests<Bits>, job.rows * groups.per_row * group_lanes, bests);
  sort(bests, groups.per_row, static_cast<key*>(nullptr), ranked);
  // The groups go back into the row's order, so that ties do too.
  sort(ranked, job.kept, chosen, nullptr);
  launch(gather_groups<Bits>, choices * groups.size, chosen, candidates);
  sort(candidates, job.kept * groups.size, static_cast<key*>(nullptr), job.indices);
  launch(resolve_candidates<Bits>, choices, chosen);
}

}  // namespace

void queue_selection(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  with_bits(job.format, [&]<class Bits>(Bits) { select_in_groups<Bits>(job, scratch, on); });
}

}  // namespace ndcuda::detail
