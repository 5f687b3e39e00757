// One pass of a radix sort within a block: where each key goes in the stable order of one byte.
//
// Each warp holds a run of neighbours, in which a thread's keys are `warp_lanes` apart.
#pragma once

#include <cstdint>

#include "sort/jobs.hpp"
#include "sort/launch.cuh"

namespace ndcuda::detail {

inline constexpr int digit_values = 256;

/// The place in its block of key `i`, of the `Keys` that each thread has.
template <int Keys>
__device__ int slot_of_key(int i) {
  return (threadIdx.x / warp_lanes * Keys + i) * warp_lanes + threadIdx.x % warp_lanes;
}

/// Keys that carry positions tie where their elements do. The others must give elements back.
template <class Bits, bool HasIndices>
struct radix_keys {
  using key = key_for<Bits>;

  explicit radix_keys(const key_format& format) : map(format), code(format) {}

  __device__ key operator()(Bits element) const {
    return HasIndices ? map(element) : code(element);
  }

  __device__ unsigned digit(key whole, int byte) const {
    if constexpr (!HasIndices) whole = code.with_zeros_tied(whole);
    const auto low = static_cast<unsigned>(whole);
    const auto high = static_cast<unsigned>(std::uint64_t{whole} >> 32);
    return sizeof(key) == 4 ? __byte_perm(low, 0, 0x4440 + byte)
                            : __byte_perm(low, high, byte) % digit_values;
  }

  key_map<Bits> map;
  key_code<Bits> code;
};

/// A number for each digit, of which each lane of a warp holds eight neighbours.
struct lane_digits {
  static constexpr int count = digit_values / warp_lanes;

  static __device__ lane_digits& in(unsigned* numbers) {
    return reinterpret_cast<lane_digits*>(numbers)[threadIdx.x % warp_lanes];
  }

  /// For each digit, the sum over lower ones.
  __device__ lane_digits sums_before() const {
    unsigned own = 0;
#pragma unroll
    for (int i = 0; i < count; ++i) own += of[i];
    lane_digits sums = {{sum_up_to_lane(own) - own}};
#pragma unroll
    for (int i = 1; i < count; ++i) sums.of[i] = sums.of[i - 1] + of[i - 1];
    return sums;
  }

  alignas(16) unsigned of[count];
};

/// Every thread of the block calls `count`, `add_up`, and then `next_slot` for each key in turn.
class digit_ranks {
 public:
  static constexpr __host__ __device__ int words_for(int warps) {
    return (warps + 1) * digit_values;
  }

  __device__ explicit digit_ranks(unsigned* shared)
      : totals_(shared), own_(shared + (threadIdx.x / warp_lanes + 1) * digit_values) {}

  template <class Key, int Keys, class DigitOf>
  __device__ void count(const Key (&keys)[Keys], const DigitOf& digit_of) const {
    lane_digits::in(own_) = {};
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Keys; ++i) atomicAdd(own_ + digit_of(keys[i]), 1);
    __syncthreads();
  }

  /// Calls `use_total(digit, total)` once for each digit. Gives the slots at which digits start.
  template <class UseTotal>
  __device__ lane_digits add_up(const UseTotal& use_total) const {
    const int end = words_for(blockDim.x / warp_lanes);
#pragma unroll 1
    for (int digit = threadIdx.x; digit < digit_values; digit += blockDim.x) {
      unsigned total = 0;
#pragma unroll 4
      for (int word = digit_values; word < end; word += digit_values) {
        const unsigned in_warp = totals_[word + digit];
        totals_[word + digit] = total;
        total += in_warp;
      }
      totals_[digit] = total;
      use_total(digit, total);
    }
    __syncthreads();
    const lane_digits starts = lane_digits(lane_digits::in(totals_)).sums_before();
    lane_digits next = lane_digits::in(own_);
#pragma unroll
    for (int i = 0; i < lane_digits::count; ++i) next.of[i] += starts.of[i];
    lane_digits::in(own_) = next;
    __syncwarp();
    return starts;
  }

  __device__ unsigned next_slot(unsigned digit) const {
    const unsigned peers = lanes_with(digit);
    const unsigned lane_bit = 1U << threadIdx.x % warp_lanes;
    const unsigned lower_peers = peers & (lane_bit - 1);
    const unsigned slot = own_[digit] + __popc(lower_peers);
    __syncwarp();
    if ((peers & ~(2 * lane_bit - 1)) == 0) own_[digit] = slot + 1;
    __syncwarp();
    return slot;
  }

 private:
  /// `__match_any_sync` takes a turn for each different value, and C++ twice these instructions.
  static __device__ unsigned lanes_with(unsigned digit) {
    const auto lanes_alike_in = [&](unsigned bit) {
      unsigned lanes;
      asm volatile(
          "{.reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
          "vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0;}"
          : "=r"(lanes)
          : "r"(digit), "r"(bit));
      return lanes;
    };
    unsigned peers = all_lanes;
#pragma unroll
    for (unsigned bit = 1; bit < digit_values; bit *= 4) {
      const unsigned low = lanes_alike_in(bit);
      const unsigned high = lanes_alike_in(2 * bit);
      asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(low), "r"(high));  // all three
    }
    return peers;
  }

  unsigned* totals_;  // which each warp's counts follow
  unsigned* own_;
};

/// Calls `visit` with a zero of the elements' bits, and with whether indices are wanted, as a type.
template <class Visit>
void with_radix_types(const sort_job& job, const Visit& visit) {
  with_bits(job.format, [&](auto bits) {
    job.indices == nullptr ? visit(bits, std::false_type{}) : visit(bits, std::true_type{});
  });
}

}  // namespace ndcuda::detail
