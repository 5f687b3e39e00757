// A block keeps a whole row on chip, and sorts it by each byte in turn.
#include <algorithm>

#include "sort/digits.cuh"

namespace ndcuda::detail {
namespace {

using std::int64_t;
using position = std::uint16_t;

constexpr int warp_keys = block_radix_step;
constexpr int thread_keys = warp_keys / warp_lanes;

constexpr __host__ __device__ int most_warps(int element_bytes) {
  return element_bytes == 8 ? 16 : 32;
}

int shared_bytes_for(const sort_job& job, int warps) {
  const int slot_bytes = std::max(job.format.bytes, 4) + (job.indices == nullptr ? 0 : 2);
  return digit_ranks::words_for(warps) * 4 + warps * warp_keys * slot_bytes;
}

template <class Bits, bool HasIndices>
__global__ void __launch_bounds__(most_warps(sizeof(Bits)) * warp_lanes)
    sort_row_by_digits(sort_job job, radix_keys<Bits, HasIndices> key_of) {
  using key = key_for<Bits>;
  unsigned* const words = shared_memory<unsigned>();
  const digit_ranks ranks(words);
  key* const moved_keys =
      reinterpret_cast<key*>(words + digit_ranks::words_for(blockDim.x / warp_lanes));
  auto* const moved_positions = reinterpret_cast<position*>(moved_keys + blockDim.x * thread_keys);
  const Bits* const input =
      held_address(static_cast<const Bits*>(job.input) + blockIdx.x * job.length);
  const auto length = static_cast<int>(job.length);

  key keys[thread_keys];
  unsigned positions[thread_keys];
#pragma unroll
  for (int i = 0; i < thread_keys; ++i) {
    positions[i] = slot_of_key<thread_keys>(i);
    keys[i] = slot_of_key<thread_keys>(i) < length ? input[slot_of_key<thread_keys>(i)] : 0;
  }
#pragma unroll
  for (int i = 0; i < thread_keys; ++i) {
    // Padding starts behind the real keys, so a stable sort leaves it there.
    keys[i] = slot_of_key<thread_keys>(i) < length ? key_of(keys[i]) : ~key{0};
  }
#pragma unroll 1
  for (int byte = 0; byte < int{sizeof(Bits)}; ++byte) {
    ranks.count(keys, [&](key each) { return key_of.digit(each, byte); });
    ranks.add_up([](int, unsigned) {});
    if constexpr (HasIndices) byte = fresh_copy(byte);
#pragma unroll
    for (int i = 0; i < thread_keys; ++i) {
      const unsigned slot = ranks.next_slot(key_of.digit(keys[i], byte));
      moved_keys[slot] = keys[i];
      if constexpr (HasIndices) moved_positions[slot] = positions[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < thread_keys; ++i) {
      keys[i] = moved_keys[slot_of_key<thread_keys>(i)];
      if constexpr (HasIndices) positions[i] = moved_positions[slot_of_key<thread_keys>(i)];
    }
  }

  const auto store = [&](auto* results, const auto& result) {
    if (results == nullptr) return;
    auto* const to = held_address(results + blockIdx.x * job.kept + slot_of_key<thread_keys>(0));
#pragma unroll
    for (int i = 0; i < thread_keys; ++i) {
      if (slot_of_key<thread_keys>(i) < static_cast<int>(job.kept)) to[i * warp_lanes] = result(i);
    }
  };
  if constexpr (HasIndices) store(job.indices, [&](int i) { return positions[i]; });
  store(static_cast<Bits*>(job.values), [&](int i) {
    return HasIndices ? __ldg(input + positions[i]) : key_of.code.element_of(keys[i]);
  });
}

}  // namespace

int64_t longest_for_block_radix(const sort_job& job) {
  const int room = most_shared_bytes();
  int warps = most_warps(job.format.bytes);
  while (shared_bytes_for(job, warps) > room) --warps;
  return warps * warp_keys;
}

void queue_block_radix_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  if (scratch.is_measuring()) return;
  const auto warps = static_cast<int>(divide_up(job.length, warp_keys));
  with_radix_types(job, [&]<class Bits, bool HasIndices>(Bits, std::bool_constant<HasIndices>) {
    launch_blocks(sort_row_by_digits<Bits, HasIndices>,
                  {job.rows, warps * warp_lanes, shared_bytes_for(job, warps)}, on, job,
                  radix_keys<Bits, HasIndices>(job.format));
  });
}

}  // namespace ndcuda::detail
