// Sorts rows that fit a block with a bitonic network, each padded to a power of two.
//
// A thread holds the 32 words whose slots differ in five neighbouring bits, and so does five stages
// in registers. Words then pass through shared memory, to bring five other bits together. A network
// is not stable, so for indices each word holds its column below its key.
#include <algorithm>

#include "sort/jobs.hpp"
#include "sort/launch.cuh"

namespace ndcuda::detail {
namespace {

using std::int64_t;

constexpr int thread_bits = 5;
constexpr int thread_words = 1 << thread_bits;
constexpr int warp_bits = 2 * thread_bits;
constexpr int least_tile_bits = 12;

constexpr __host__ __device__ int most_tile_bits(int word_bytes) {
  return word_bytes == 8 ? 14 : 15;
}

template <class Bits, bool HasIndices>
using word_for =
    std::conditional_t<sizeof(Bits) * (HasIndices ? 2 : 1) <= 4, std::uint32_t, std::uint64_t>;

/// A gap after each thread's words spreads them over the banks.
constexpr __host__ __device__ int padded(int slot) { return slot + slot / thread_words; }

/// Written in C++, each store would get a branch of its own.
template <class T>
__device__ void store_if(bool is_wanted, T* to, T value) {
#define NDCUDA_STORE(operand)                                                            \
  asm volatile("{.reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.b%3 [%1], %2;}" ::"r"( \
                   static_cast<int>(is_wanted)),                                         \
               "l"(to), operand, "n"(8 * sizeof(T)))
  if constexpr (sizeof(T) == 8) {
    NDCUDA_STORE("l"(value));
  } else {
    NDCUDA_STORE("r"(unsigned{value}));
  }
#undef NDCUDA_STORE
}

/// One thread's part of a tile.
template <class Word>
struct network {
  __device__ void order(int low, int high) {
    const Word first = words[low];
    const Word second = words[high];
    const bool swaps = second < first;
    words[low] = swaps ? second : first;
    words[high] = swaps ? first : second;
  }

  /// Batcher's odd-even merge of each two runs, which has fewer steps than a bitonic one.
  template <int Row, int Length, int Run, int Gap = Run>
  __device__ void merge_own_runs() {
#pragma unroll
    for (int i = 0; i + Gap < thread_words; ++i) {
      const bool starts_pair = (i & Gap) == (Gap == Run ? 0 : Gap);
      const bool moves = starts_pair && (i + Gap) % Row < Length;
      if (moves && i / (2 * Run) == (i + Gap) / (2 * Run)) order(i, i + Gap);
    }
    if constexpr (Gap > 1) merge_own_runs<Row, Length, Run, Gap / 2>();
  }

  /// Of each `Row` words, those from `Length` on are known to be padding, which never moves.
  template <int Row = thread_words, int Length = Row, int Bit = 0>
  __device__ void sort_own_runs(int bits) {
    if (Bit >= bits) return;
    merge_own_runs<Row, Length, 1 << Bit>();
    if constexpr (Bit + 1 < thread_bits) sort_own_runs<Row, Length, Bit + 1>(bits);
  }

  /// The bitonic stages of those of the thread's bits that are in [low, high).
  __device__ void run_stages(int low, int high) {
#pragma unroll
    for (int bit = thread_bits - 1; bit >= 0; --bit) {
      if (bit < low || bit >= high) continue;
#pragma unroll
      for (int i = 0; i < thread_words; ++i) {
        if ((i >> bit & 1) == 0) order(i, i + (1 << bit));
      }
    }
  }

  /// The slot of word `i`, while the thread holds the five bits from `shift`.
  static __device__ int slot_of(int shift, int i) {
    const int low = threadIdx.x & ((1 << shift) - 1);
    return ((threadIdx.x - low) << thread_bits) + low + (i << shift);
  }

  /// Until its next move, no other thread touches the slots that a thread has read.
  __device__ void move(int from_shift, int to_shift, bool crosses_warps = false) {
    Word* const from = shared_memory<Word>() + padded(slot_of(from_shift, 0));
    const Word* const to = shared_memory<Word>() + padded(slot_of(to_shift, 0));
#pragma unroll
    for (int i = 0; i < thread_words; ++i) from[i * padded(1 << from_shift)] = words[i];
    crosses_warps ? __syncthreads() : __syncwarp();
#pragma unroll
    for (int i = 0; i < thread_words; ++i) words[i] = to[i * padded(1 << to_shift)];
  }

  /// Starts and ends with the lowest bits, so that a thread's words are neighbours.
  __device__ void sort(int64_t length, int row_bits, int tile_bits) {
    // Every other run must descend, so its words are inverted. Every stage can then ascend.
    const auto descends = [&](int bits) {
      return bits < row_bits && (threadIdx.x >> (bits - thread_bits) & 1) != 0;
    };
    const auto invert_if = [&](bool is_wanted) {
      const Word mask = is_wanted ? ~Word{0} : 0;
#pragma unroll
      for (int i = 0; i < thread_words; ++i) words[i] ^= mask;
    };
    if (row_bits > thread_bits) invert_if(descends(thread_bits));
    // Wide words take so long to compare that the most padded rows are worth more code.
    if (sizeof(Word) == 8 && row_bits == 4 && length <= 12) {
      sort_own_runs<16, 12>(4);
    } else if (sizeof(Word) == 8 && row_bits == 5 && length <= 24) {
      sort_own_runs<32, 24>(5);
    } else {
      sort_own_runs(row_bits);
    }
#pragma unroll 1
    for (int bits = thread_bits + 1; bits <= row_bits; ++bits) {
      invert_if(descends(bits - 1) != descends(bits));
      if (bits > warp_bits) {
        const int top_shift = fresh_copy(tile_bits - thread_bits);
        move(0, top_shift, true);
        run_stages(warp_bits - top_shift, bits - top_shift);
        move(fresh_copy(top_shift), thread_bits, true);
      } else {
        move(0, thread_bits);
      }
      run_stages(0, bits - thread_bits);
      move(thread_bits, 0);
      run_stages(0, thread_bits);
    }
  }

  Word words[thread_words];
};

/// The network puts each -0 before each +0. No zero leaves its row, so it is enough to give the
/// tile's zeros their signs back in the same order. Every thread of the block takes part.
template <class Word>
class zero_signs {
 public:
  static constexpr int bytes_for(int threads) { return 4 * (2 * warp_lanes + threads + 1); }

  /// +0 is the word after `negative_zero`.
  __device__ zero_signs(Word negative_zero, void* shared)
      : negative_zero_(negative_zero), warp_counts_(static_cast<unsigned*>(shared)) {}

  __device__ void save(const Word (&words)[thread_words]) const {
    unsigned positives = 0;
    unsigned count = 0;
#pragma unroll
    for (int i = thread_words - 1; i >= 0; --i) {
      if (!is_zero(words[i])) continue;
      positives = 2 * positives + static_cast<unsigned>(words[i] - negative_zero_);
      ++count;
    }
    bits()[threadIdx.x + 1] = 0;
    if (threadIdx.x == 0) bits()[0] = 0;
    const unsigned first = sum_before(count, warp_counts_);
    atomicOr(bits() + first / 32, positives << first % 32);
    atomicOr(bits() + first / 32 + 1, __funnelshift_l(positives, 0, first));
  }

  __device__ void restore(Word (&words)[thread_words]) const {
    unsigned zeros = 0;
#pragma unroll
    for (int i = 0; i < thread_words; ++i) zeros |= is_zero(words[i]) ? 1U << i : 0;
    zeros = fresh_copy(zeros);
    const unsigned first = sum_before(__popc(zeros), warp_counts_ + warp_lanes);
    unsigned positives = __funnelshift_r(bits()[first / 32], bits()[first / 32 + 1], first);
#pragma unroll
    for (int i = 0; i < thread_words; ++i) {
      if ((zeros >> i & 1) == 0) continue;
      words[i] = negative_zero_ + (positives & 1);
      positives >>= 1;
    }
  }

 private:
  __device__ bool is_zero(Word word) const { return word - negative_zero_ <= 1; }

  /// One for each zero in the tile.
  __device__ unsigned* bits() const { return warp_counts_ + 2 * warp_lanes; }

  /// Over the block's lower threads. It waits for the whole block.
  static __device__ unsigned sum_before(unsigned own, unsigned* warp_sums) {
    const unsigned warp = threadIdx.x / warp_lanes;
    unsigned sum = sum_up_to_lane(own);
    if (threadIdx.x % warp_lanes == warp_lanes - 1) warp_sums[warp] = sum;
    __syncthreads();
#pragma unroll 1
    for (unsigned lower = 0; lower < warp; ++lower) sum += warp_sums[lower];
    return sum - own;
  }

  Word negative_zero_;
  unsigned* warp_counts_;
};

/// How a block's slots hold rows. A thread's words are `warp_lanes` slots apart, and their places
/// differ from its first word's by the same amounts in every thread.
struct row_slots {
  explicit row_slots(const sort_job& job)
      : row_bits(levels_over(job.length)), tile_bits(std::max(row_bits, least_tile_bits)) {
    for (int i = 0; i < thread_words; ++i) {
      const int row = i * warp_lanes >> row_bits;
      columns[i] = i * warp_lanes - (row << row_bits);
      inputs[i] = static_cast<int>(row * job.length + columns[i]);
      outputs[i] = static_cast<int>(row * job.kept + columns[i]);
    }
  }

  __host__ __device__ int rows() const { return 1 << (tile_bits - row_bits); }

  int row_bits;
  int tile_bits;
  int columns[thread_words];
  int inputs[thread_words];
  int outputs[thread_words];
};

template <class Bits, bool HasIndices, class Word = word_for<Bits, HasIndices>>
__global__ void __launch_bounds__(1 << (most_tile_bits(sizeof(Word)) - thread_bits))
    sort_by_network(sort_job job, key_map<Bits> map, key_code<Bits> code, Bits padding,
                    const __grid_constant__ row_slots slots) {
  constexpr int column_bits = 4 * sizeof(Word);
  const int64_t first_row = int64_t{blockIdx.x} * slots.rows();
  const auto rows = static_cast<int>(min(int64_t{slots.rows()}, job.rows - first_row));
  network<Word> own;
  const int slot = own.slot_of(thread_bits, 0);
  const int64_t row = first_row + (slot >> slots.row_bits);
  const int column = slot & ((1 << slots.row_bits) - 1);
  // Calls `visit(i, is_inside)`, where only the first `width` columns are inside.
  const auto for_own_words = [&](int64_t width, const auto& visit) {
    const int columns_left = fresh_copy(static_cast<int>(width) - column);
    const int slots_left = fresh_copy((rows << slots.row_bits) - slot);
#pragma unroll
    for (int i = 0; i < thread_words; ++i)
      visit(i, slots.columns[i] < columns_left && i * warp_lanes < slots_left);
  };

  const auto* const elements = static_cast<const Bits*>(job.input);
  const Bits* const input = held_address(elements + row * job.length + column);
  for_own_words(job.length, [&](int i, bool is_inside) {
    own.words[i] = is_inside ? input[slots.inputs[i]] : padding;
  });
  bool has_negative_zero = false;
#pragma unroll
  for (int i = 0; i < thread_words; ++i) {
    const auto element = static_cast<Bits>(own.words[i]);
    has_negative_zero |= element == static_cast<Bits>(job.format.sign);
    const auto own_column = static_cast<unsigned>(column + slots.columns[i]);
    own.words[i] = HasIndices ? Word{map(element)} << column_bits | own_column : code(element);
  }
  own.move(thread_bits, 0);
  const bool restores_zeros = !HasIndices && sizeof(Bits) > 1 && job.format.infinity != 0 &&
                              __syncthreads_or(has_negative_zero);
  const zero_signs<Word> zeros(code(static_cast<Bits>(job.format.sign)),
                               shared_memory<Word>() + padded(1 << slots.tile_bits));
  if (restores_zeros) zeros.save(own.words);
  own.sort(job.length, slots.row_bits, slots.tile_bits);
  if (restores_zeros) zeros.restore(own.words);
  own.move(0, thread_bits);

  const auto store = [&](auto* results, const auto& result_of) {
    auto* const output = held_address(results + row * job.kept + column);
    for_own_words(job.kept, [&](int i, bool is_inside) {
      store_if(is_inside, output + slots.outputs[i], result_of(i, is_inside));
    });
  };
  Bits* const values = static_cast<Bits*>(job.values);
  if constexpr (HasIndices) {
    const auto origin_of = [&](int i) {
      return static_cast<unsigned>(own.words[i] & ((Word{1} << column_bits) - 1));
    };
    store(job.indices, [&](int i, bool) -> int64_t { return origin_of(i); });
    if (values == nullptr) return;
    const Bits* const row_start = held_address(elements + row * job.length);
    store(values, [&](int i, bool is_inside) {
      const unsigned element = fresh_copy(slots.inputs[i]) - slots.columns[i] + origin_of(i);
      return is_inside ? __ldg(row_start + element) : Bits{0};
    });
  } else {
    store(values, [&](int i, bool) { return code.element_of(own.words[i]); });
  }
}

/// No element sorts after this one, and it stays behind its equals if it has a later column.
template <class Bits>
Bits last_element(const key_format& format) {
  return key_code<Bits>(format).element_of(static_cast<Bits>(~format.flip));
}

int shared_bytes_for(const sort_job& job, int tile) {
  return padded(tile) * network_word_bytes(job) +
         zero_signs<unsigned>::bytes_for(tile / thread_words);
}

}  // namespace

int64_t longest_for_network(const sort_job& job) {
  if (network_word_bytes(job) > 8) return 0;
  const int room = most_shared_bytes();
  int tile = 1 << most_tile_bits(network_word_bytes(job));
  while (shared_bytes_for(job, tile) > room) tile /= 2;
  return tile;
}

void queue_network_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  if (scratch.is_measuring()) return;
  const row_slots slots(job);
  const int tile = 1 << slots.tile_bits;
  const launch_shape shape = {divide_up(job.rows, slots.rows()), tile / thread_words,
                              shared_bytes_for(job, tile)};
  with_bits(job.format, [&]<class Bits>(Bits) {
    auto* kernel = sort_by_network<Bits, false>;
    if constexpr (sizeof(Bits) < 8) {
      if (job.indices != nullptr) kernel = sort_by_network<Bits, true>;
    }
    launch_blocks(kernel, shape, on, job, key_map<Bits>(job.format), key_code<Bits>(job.format),
                  last_element<Bits>(job.format), slots);
  });
}

}  // namespace ndcuda::detail
