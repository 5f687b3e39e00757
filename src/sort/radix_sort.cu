// Sorts any number of long rows at once, with a launch for each byte of the keys.
//
// Each row's digits are counted first. In a pass, a block then ranks one tile, and learns from the
// tiles before it in its row where each digit continues, as in Adinets and Merrill's Onesweep.
#include <algorithm>

#include "sort/digits.cuh"

namespace ndcuda::detail {
namespace {

using std::int64_t;
using std::uint64_t;

constexpr int digit_warps = digit_values / warp_lanes;  // give each digit a thread

struct tile_shape {
  int thread_keys;
  int most_warps;
  int least_blocks;  ///< That a multiprocessor must have registers for.

  constexpr int warp_keys() const { return thread_keys * warp_lanes; }
};

/// By measurements on Hopper. Positions gain most from large tiles, which write longer runs.
constexpr __host__ __device__ tile_shape tile_shape_for(int element_bytes, bool has_indices) {
  if (has_indices) return element_bytes == 8 ? tile_shape{16, 12, 2} : tile_shape{16, 16, 2};
  return {element_bytes == 8 ? 16 : 24, 8, 3};
}

tile_shape tile_shape_for(const sort_job& job) {
  return tile_shape_for(job.format.bytes, job.indices != nullptr);
}

/// Adds `chunk` elements of one row to that row's counts of each byte's digits.
template <class Bits, bool HasIndices>
__global__ void __launch_bounds__(block_threads)
    count_digits(sort_job job, radix_keys<Bits, HasIndices> key_of, int chunk, unsigned per_row,
                 unsigned* row_counts) {
  constexpr int bytes = sizeof(Bits);
  constexpr int loads = 8;
  __shared__ unsigned counts[bytes * digit_values];
  for (int i = threadIdx.x; i < bytes * digit_values; i += block_threads) counts[i] = 0;
  __syncthreads();
  const int64_t row = blockIdx.x / per_row;
  const int64_t first = int64_t{blockIdx.x % per_row} * chunk;
  const Bits* const input = static_cast<const Bits*>(job.input) + row * job.length + first;
  const auto count = static_cast<int>(min(int64_t{chunk}, job.length - first));
  const auto add = [&](Bits element) {
#pragma unroll
    for (int byte = 0; byte < bytes; ++byte)
      atomicAdd(counts + byte * digit_values + key_of.digit(key_of(element), byte), 1);
  };
  int next = threadIdx.x;
  for (; next + (loads - 1) * block_threads < count; next += loads * block_threads) {
    Bits held[loads];
#pragma unroll
    for (int i = 0; i < loads; ++i) held[i] = input[next + i * block_threads];
#pragma unroll
    for (int i = 0; i < loads; ++i) add(held[i]);
  }
#pragma unroll 1
  for (; next < count; next += block_threads) add(input[next]);
  __syncthreads();
  for (int i = threadIdx.x; i < bytes * digit_values; i += block_threads)
    atomicAdd(row_counts + row * bytes * digit_values + i, counts[i]);
}

/// What the tiles of a row tell each other about one digit. A tile first posts its own count, and
/// later where the digit continues after it. Each post has a tag in its high word, which grows
/// from pass to pass, so that posts need no fence and no clearing.
class digit_chain {
 public:
  __device__ digit_chain(uint64_t* posts, int tile, int byte, int digit)
      : own_(posts + int64_t{blockIdx.x} * digit_values + digit),
        tile_(tile),
        count_tag_(2 * byte + 1) {}

  __device__ void post_count(unsigned count) const { post(count_tag_, count); }
  __device__ void post_end(unsigned end) const { post(count_tag_ + 1, end); }

  /// Waits only for blocks with lower numbers, which the GPU starts first.
  __device__ unsigned find_start() const {
    constexpr int at_once = 4;
    unsigned start = 0;
    for (int back = 1;; back += at_once) {
      const auto read = [&](int i) { return own_[-min(back + i, tile_) * digit_values]; };
      uint64_t posts[at_once];
#pragma unroll
      for (int i = 0; i < at_once; ++i) posts[i] = read(i);
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        while (tag_of(posts[i]) < count_tag_) posts[i] = read(i);
        start += static_cast<unsigned>(posts[i]);
        if (tag_of(posts[i]) > count_tag_) return start;
      }
    }
  }

 private:
  static __device__ unsigned tag_of(uint64_t post) { return static_cast<unsigned>(post >> 32); }
  __device__ void post(uint64_t tag, unsigned number) const { *own_ = tag << 32 | number; }

  volatile uint64_t* own_;
  int tile_;
  unsigned count_tag_;
};

/// The first pass reads the job's elements, and the last writes its results.
struct radix_pass {
  int byte;
  unsigned tiles_per_row;
  unsigned* row_counts;
  uint64_t* posts;
  const void* keys_from;
  void* keys_to;
  const unsigned* positions_from;
  unsigned* positions_to;
};

int shared_bytes_for(const sort_job& job, int warps) {
  const int slot_bytes = std::max(job.format.bytes, 4) + (job.indices == nullptr ? 0 : 4);
  return (digit_values + digit_ranks::words_for(warps)) * 4 +
         warps * tile_shape_for(job).warp_keys() * slot_bytes;
}

template <class Bits, bool HasIndices>
__global__ void __launch_bounds__(tile_shape_for(sizeof(Bits), HasIndices).most_warps* warp_lanes,
                                  tile_shape_for(sizeof(Bits), HasIndices).least_blocks)
    move_by_digit(sort_job job, radix_keys<Bits, HasIndices> key_of, radix_pass pass) {
  using key = key_for<Bits>;
  constexpr int thread_keys = tile_shape_for(sizeof(Bits), HasIndices).thread_keys;
  unsigned* const shifts = shared_memory<unsigned>();  // from each digit's slots to its row
  const digit_ranks ranks(shifts + digit_values);
  key* const moved_keys = reinterpret_cast<key*>(shifts + digit_values +
                                                 digit_ranks::words_for(blockDim.x / warp_lanes));
  auto* const moved_positions = reinterpret_cast<unsigned*>(moved_keys + blockDim.x * thread_keys);

  const int64_t row = blockIdx.x / pass.tiles_per_row;
  const int tile = blockIdx.x % pass.tiles_per_row;
  const unsigned first = tile * blockDim.x * thread_keys;
  const int64_t row_first = row * job.length;
  const int own_count = min(blockDim.x * thread_keys, static_cast<unsigned>(job.length) - first) -
                        slot_of_key<thread_keys>(0);
  const auto for_own_keys = [&](const auto& visit) {
    const int count = fresh_copy(own_count);
#pragma unroll
    for (int i = 0; i < thread_keys; ++i) {
      if (i * warp_lanes < count) visit(i);
    }
  };

  // Padding has the last digit, and only a row's last tile has any, so it moves no other key.
  key keys[thread_keys];
  unsigned positions[thread_keys];
#pragma unroll
  for (int i = 0; i < thread_keys; ++i) {
    keys[i] = ~key{0};
    positions[i] = first + slot_of_key<thread_keys>(i);
  }
  const int64_t own_first = row_first + first + slot_of_key<thread_keys>(0);
  const Bits* const own_keys = held_address(static_cast<const Bits*>(pass.keys_from) + own_first);
  for_own_keys([&](int i) { keys[i] = own_keys[i * warp_lanes]; });
  if (pass.byte == 0) {
    for_own_keys([&](int i) { keys[i] = key_of(keys[i]); });
  } else if constexpr (HasIndices) {
    const unsigned* const own_positions = held_address(pass.positions_from + own_first);
    for_own_keys([&](int i) { positions[i] = own_positions[i * warp_lanes]; });
  }
  if (tile == 0 && threadIdx.x < warp_lanes) {
    unsigned* const counts = pass.row_counts + (row * sizeof(Bits) + pass.byte) * digit_values;
    lane_digits::in(shifts) = lane_digits(lane_digits::in(counts)).sums_before();
  }

  ranks.count(keys, [&](key each) { return key_of.digit(each, pass.byte); });
  const digit_chain chain(pass.posts, tile, pass.byte, threadIdx.x);
  unsigned digit_count = 0;
  unsigned digit_start = 0;
  const lane_digits first_slots = ranks.add_up([&](int digit, unsigned total) {
    digit_count = total;
    if (tile > 0) return chain.post_count(total);
    digit_start = shifts[digit];
    chain.post_end(digit_start + total);
  });
  // Each warp needs only its own threads' digits.
  if (threadIdx.x % warp_lanes * lane_digits::count / warp_lanes == threadIdx.x / warp_lanes)
    lane_digits::in(shifts) = first_slots;
  const int byte = HasIndices ? fresh_copy(pass.byte) : pass.byte;
#pragma unroll
  for (int i = 0; i < thread_keys; ++i) {
    const unsigned slot = ranks.next_slot(key_of.digit(keys[i], byte));
    moved_keys[slot] = keys[i];
    if constexpr (HasIndices) moved_positions[slot] = positions[i];
  }
  if (threadIdx.x < digit_values) {
    if (tile > 0) {
      digit_start = chain.find_start();
      chain.post_end(digit_start + digit_count);
    }
    shifts[threadIdx.x] = digit_start - shifts[threadIdx.x];
  }
  __syncthreads();

  unsigned places[thread_keys];
#pragma unroll
  for (int i = 0; i < thread_keys; ++i) {
    keys[i] = moved_keys[slot_of_key<thread_keys>(i)];
    places[i] = shifts[key_of.digit(keys[i], pass.byte)] + slot_of_key<thread_keys>(i);
  }
  const auto position_of = [&](int i) { return moved_positions[slot_of_key<thread_keys>(i)]; };
  const auto store = [&](auto* results, const auto& result) {
    auto* const to = held_address(results);
    for_own_keys([&](int i) { to[places[i]] = result(i); });
  };
  if (pass.byte + 1 < int{sizeof(Bits)}) {
    store(static_cast<Bits*>(pass.keys_to) + row_first, [&](int i) { return keys[i]; });
    if constexpr (HasIndices) store(pass.positions_to + row_first, position_of);
  } else if constexpr (HasIndices) {
    int64_t* const indices = held_address(job.indices + row * job.kept);
    for_own_keys([&](int i) {
      if (places[i] < static_cast<unsigned>(job.kept)) indices[places[i]] = position_of(i);
    });
  } else {
    store(static_cast<Bits*>(job.values) + row_first,
          [&](int i) { return key_of.code.element_of(keys[i]); });
  }
}

template <class Bits>
__global__ void take_values(sort_job job) {
  for_each_item(job.rows * job.kept, [&](int64_t i) {
    static_cast<Bits*>(job.values)[i] =
        static_cast<const Bits*>(job.input)[i / job.kept * job.length + job.indices[i]];
  });
}

/// Rows are cut evenly, into tiles that are small enough to give the GPU many.
int warps_for(const sort_job& job) {
  constexpr int64_t many_tiles = 256;
  const int room = most_shared_bytes();
  const int warp_keys = tile_shape_for(job).warp_keys();
  int most = tile_shape_for(job).most_warps;
  while (most > digit_warps && (shared_bytes_for(job, most) > room ||
                                job.rows * job.length < many_tiles * most * warp_keys)) {
    --most;
  }
  return std::max<int>(even_share(divide_up(job.length, warp_keys), most), digit_warps);
}

}  // namespace

void queue_radix_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  const int passes = job.format.bytes;
  const int warps = warps_for(job);
  const int64_t tiles_per_row = divide_up(job.length, warps * tile_shape_for(job).warp_keys());
  const int64_t elements = job.rows * job.length;

  // Passes alternate between two sides. The last pass reads side 0, so a result can be side 1.
  void* keys[2] = {nullptr, job.values};
  unsigned* positions[2] = {nullptr, reinterpret_cast<unsigned*>(job.indices)};
  for (int side = 0; side < std::min(passes - 1, 2); ++side) {
    if (side == 0 || job.indices != nullptr) keys[side] = scratch.take(elements * job.format.bytes);
    if (job.indices != nullptr && (side == 0 || job.kept < job.length))
      positions[side] = scratch.take<unsigned>(elements);
  }
  const int64_t post_count = job.rows * tiles_per_row * digit_values;
  const int64_t cleared_bytes = 8 * post_count + 4 * job.rows * passes * digit_values;
  auto* const posts = reinterpret_cast<uint64_t*>(scratch.take(cleared_bytes));
  if (scratch.is_measuring()) return;

  auto* const row_counts = reinterpret_cast<unsigned*>(posts + post_count);
  check_cuda(cudaMemsetAsync(posts, 0, cleared_bytes, on), "clearing a sort's scratch memory");
  with_radix_types(job, [&]<class Bits, bool HasIndices>(Bits, std::bool_constant<HasIndices>) {
    const radix_keys<Bits, HasIndices> key_of(job.format);
    const int64_t chunk =
        round_up(even_share(job.length, std::clamp<int64_t>(elements / 1024, 2048, 32768)), 2048);
    const int64_t chunks = divide_up(job.length, chunk);
    launch_blocks(count_digits<Bits, HasIndices>, {job.rows * chunks}, on, job, key_of,
                  static_cast<int>(chunk), static_cast<unsigned>(chunks), row_counts);
    for (int byte = 0; byte < passes; ++byte) {
      const int to = byte % 2;
      const radix_pass pass = {.byte = byte,
                               .tiles_per_row = static_cast<unsigned>(tiles_per_row),
                               .row_counts = row_counts,
                               .posts = posts,
                               .keys_from = byte == 0 ? job.input : keys[1 - to],
                               .keys_to = keys[to],
                               .positions_from = positions[1 - to],
                               .positions_to = positions[to]};
      launch_blocks(move_by_digit<Bits, HasIndices>,
                    {job.rows * tiles_per_row, warps * warp_lanes, shared_bytes_for(job, warps)},
                    on, job, key_of, pass);
    }
    if (HasIndices && job.values != nullptr)
      launch_over(take_values<Bits>, job.rows * job.kept, on, job);
  });
}

}  // namespace ndcuda::detail
