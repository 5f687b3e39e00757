// Sorts any number of rows at once. Blocks sort runs of up to a tile, several at a time if rows are
// short, and then each pass merges pairs of runs. Only the first `kept` of any run are stored.
#include <algorithm>

#include "sort/jobs.hpp"
#include "sort/tiles.cuh"

namespace ndcuda::detail {
namespace {

using std::int64_t;

static_assert(thread_items == merge_step && tile_items == merge_tile);

/// Rows that are sorted in runs of `run` elements, and stored with only `kept` of each run.
struct sorted_runs {
  void* values;
  int64_t* indices;
  int64_t run;
  int64_t kept;
  int64_t per_row;
  int64_t pitch;

  sorted_runs(const sort_job& job, int64_t run_length)
      : values(job.values),
        indices(job.indices),
        run(std::min(run_length, job.length)),
        kept(std::min(run, job.kept)),
        per_row(divide_up(job.length, run)),
        pitch(job.length / run * kept + std::min(job.length % run, kept)) {}

  /// Zero past the end of the row.
  __device__ int64_t stored_in(int64_t index) const {
    return max(int64_t{0}, min(kept, pitch - index * kept));
  }
};

/// Divides positions in a tile by multiplying.
struct small_divisor {
  int value;
  unsigned inverse;

  explicit small_divisor(int64_t divisor)
      : value(static_cast<int>(divisor)),
        inverse(static_cast<unsigned>(divide_up(int64_t{1} << 31, divisor))) {}

  __device__ int quotient(int dividend) const { return __umulhi(2 * dividend, inverse); }
};

/// How a block's threads share its runs. A team sorts a span: one run, or several that fit a
/// thread.
struct tiling {
  int team;
  small_divisor span;
  small_divisor kept;
  int runs_per_block;
  unsigned walls = 0;

  explicit tiling(const sorted_runs& runs)
      : team(static_cast<int>(divide_up(runs.run, thread_items))),
        span(team == 1 ? thread_items / runs.run * runs.run : runs.run),
        kept(runs.kept),
        runs_per_block(static_cast<int>(block_threads / team * (span.value / runs.run))) {
    for (int64_t end = runs.run; end < thread_items; end += runs.run) walls |= 1U << (end - 1);
  }

  /// Each span starts at a thread's first item.
  __device__ int slot_of(int element) const {
    return element + span.quotient(element) * (team * thread_items - span.value);
  }
};

/// Reads the block's items before it uses any, so that the loads overlap.
template <class Load, class Use>
__device__ void move_items(int count, const Load& load, const Use& use) {
  decltype(load(0)) held[thread_items];
#pragma unroll
  for (int i = 0; i < thread_items; ++i) {
    const int item = i * block_threads + threadIdx.x;
    if (item < count) held[i] = load(item);
  }
#pragma unroll
  for (int i = 0; i < thread_items; ++i) {
    const int item = i * block_threads + threadIdx.x;
    if (item < count) use(item, held[i]);
  }
}

template <class Bits>
__global__ void __launch_bounds__(block_threads, sizeof(Bits) == 8 ? 2 : 3)
    sort_tiles(sort_job job, sorted_runs to, tiling shape) {
  using key = key_for<Bits>;
  __shared__ tile<key> shared;
  const int run = static_cast<int>(to.run);
  const bool is_whole = to.per_row == 1;
  const int64_t row =
      is_whole ? int64_t{blockIdx.x} * shape.runs_per_block : blockIdx.x / to.per_row;
  const int64_t run_index = is_whole ? 0 : blockIdx.x % to.per_row;
  const int runs = static_cast<int>(min(int64_t{shape.runs_per_block}, job.rows - row));
  const int count = is_whole ? runs * run : min(to.run, job.length - run_index * run);
  const Bits* const input =
      static_cast<const Bits*>(job.input) + row * job.length + run_index * run;

  const key_map<Bits> key_of(job.format);
  move_items(
      count, [&](int item) { return input[item]; },
      [&](int item, Bits bits) { shared.keys[shape.slot_of(item)] = key_of(bits); });
  __syncthreads();

  key keys[thread_items];
  int origins[thread_items];
  const int span_first = threadIdx.x / shape.team * shape.span.value;
  const int span_end = min(span_first + shape.span.value, count);
#pragma unroll
  for (int i = 0; i < thread_items; ++i) {
    origins[i] = span_first + threadIdx.x % shape.team * thread_items + i;
    // Padding starts behind the real keys, so a stable sort leaves it there.
    keys[i] = origins[i] < span_end ? shared.keys[threadIdx.x * thread_items + i] : ~key{0};
  }
  sort_items(keys, origins, shape.walls, min(run, thread_items));
  merge_team(shared, keys, origins, shape.team);

  const int stored = is_whole ? runs * shape.kept.value : min(count, shape.kept.value);
  const int64_t output = row * to.pitch + run_index * to.kept;
  const auto origin_of = [&](int item) -> int {
    return shared
        .origins[shape.slot_of(item + shape.kept.quotient(item) * (run - shape.kept.value))];
  };
  if (to.values != nullptr) {
    move_items(
        stored, [&](int item) { return input[origin_of(item)]; },
        [&](int item, Bits bits) { static_cast<Bits*>(to.values)[output + item] = bits; });
  }
  if (to.indices != nullptr) {
    for (int item = threadIdx.x; item < stored; item += block_threads) {
      to.indices[output + item] = (run_index - shape.kept.quotient(item)) * run + origin_of(item);
    }
  }
}

/// Merges each two runs of `from` into one of `to`, a tile of the result in each block.
struct merge_pass {
  key_format format;
  sorted_runs from;
  sorted_runs to;
  int64_t pairs;
  int64_t tiles_per_pair;
  int64_t* splits;  ///< For each edge of each pair's tiles, its `merge_split`.

  __host__ __device__ int64_t split_count() const { return pairs * (tiles_per_pair + 1); }
};

/// Where one pair's runs are.
struct run_pair {
  int64_t left, left_count, right, right_count, output, output_count;

  __device__ run_pair(const merge_pass& pass, int64_t pair) {
    const int64_t row = pair / pass.to.per_row;
    const int64_t index = pair % pass.to.per_row;
    left = row * pass.from.pitch + 2 * index * pass.from.kept;
    left_count = pass.from.stored_in(2 * index);
    right = left + left_count;
    right_count = pass.from.stored_in(2 * index + 1);
    output = row * pass.to.pitch + index * pass.to.kept;
    output_count = pass.to.stored_in(index);
  }
};

template <class Bits>
__global__ void find_splits(merge_pass pass) {
  const auto* const values = static_cast<const Bits*>(pass.from.values);
  const key_map<Bits> key_of(pass.format);
  for_each_item(pass.split_count(), [&](int64_t edge) {
    const run_pair pair(pass, edge / (pass.tiles_per_pair + 1));
    const int64_t taken = min(edge % (pass.tiles_per_pair + 1) * tile_items, pair.output_count);
    pass.splits[edge] = merge_split(
        [&](int64_t i) { return key_of(values[pair.left + i]); }, pair.left_count,
        [&](int64_t i) { return key_of(values[pair.right + i]); }, pair.right_count, taken);
  });
}

template <class Bits>
__global__ void __launch_bounds__(block_threads, 4) merge_tiles(merge_pass pass) {
  using key = key_for<Bits>;
  __shared__ tile<key> shared;
  const int64_t pair_index = blockIdx.x / pass.tiles_per_pair;
  const int64_t taken = blockIdx.x % pass.tiles_per_pair * tile_items;
  const run_pair pair(pass, pair_index);
  if (taken >= pair.output_count) return;
  const int count = static_cast<int>(min(int64_t{tile_items}, pair.output_count - taken));
  const int64_t* const splits = pass.splits + blockIdx.x + pair_index;
  const int from_left = static_cast<int>(splits[1] - splits[0]);
  const int64_t left = pair.left + splits[0];
  const int64_t right = pair.right + taken - splits[0] - from_left;
  const auto source_of = [&](int slot) { return (slot < from_left ? left : right) + slot; };

  const auto* const values = static_cast<const Bits*>(pass.from.values);
  const key_map<Bits> key_of(pass.format);
  move_items(
      count, [&](int item) { return values[source_of(item)]; },
      [&](int item, Bits bits) { shared.keys[item] = key_of(bits); });
  __syncthreads();
  const int own = threadIdx.x * thread_items;
  if (own < count) {
    merge_items(shared.keys, 0, from_left, count, own,
                [&](int i, key, int slot) { shared.origins[own + i] = slot; });
  }
  __syncthreads();

  const auto gather = [&]<class T>(const T* from, T* to) {
    if (to == nullptr) return;
    move_items(
        count, [&](int item) { return from[source_of(shared.origins[item])]; },
        [&](int item, T value) { to[pair.output + taken + item] = value; });
  };
  gather(values, static_cast<Bits*>(pass.to.values));
  gather(pass.from.indices, pass.to.indices);
}

merge_pass pass_after(const sort_job& job, const sorted_runs& from, int64_t* splits) {
  const sorted_runs to(job, 2 * from.run);
  return {job.format, from, to, job.rows * to.per_row, divide_up(to.kept, tile_items), splits};
}

}  // namespace

void queue_merge_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  sorted_runs runs(job, tile_items);
  int passes = 0;
  int64_t most_splits = 0;
  for (sorted_runs from = runs; from.per_row > 1; ++passes) {
    const merge_pass pass = pass_after(job, from, nullptr);
    most_splits = std::max(most_splits, pass.split_count());
    from = pass.to;
  }

  // Stages alternate between two buffers. Outputs that hold whole rows serve as the last one's.
  const int64_t stored = job.rows * runs.pitch;
  void* values[2] = {job.values, nullptr};
  int64_t* indices[2] = {job.indices, nullptr};
  for (int side = 0; side < 2; ++side) {
    if (passes < 2 - side) continue;
    const bool is_spare = side == 1 || job.kept < job.length;
    if (is_spare || job.values == nullptr) values[side] = scratch.take(stored * job.format.bytes);
    if (is_spare && job.indices != nullptr) indices[side] = scratch.take<int64_t>(stored);
  }
  int64_t* const splits = scratch.take<int64_t>(most_splits);
  if (scratch.is_measuring()) return;

  const auto place = [&](sorted_runs& stage, int passes_left) {
    if (passes_left == 0) return;
    stage.values = values[passes_left % 2];
    stage.indices = indices[passes_left % 2];
  };
  with_bits(job.format, [&]<class Bits>(Bits) {
    place(runs, passes);
    const tiling shape(runs);
    launch_blocks(sort_tiles<Bits>, {divide_up(job.rows * runs.per_row, shape.runs_per_block)}, on,
                  job, runs, shape);
    while (passes > 0) {
      merge_pass pass = pass_after(job, runs, splits);
      place(pass.to, --passes);
      launch_over(find_splits<Bits>, pass.split_count(), on, pass);
      launch_blocks(merge_tiles<Bits>, {pass.pairs * pass.tiles_per_pair}, on, pass);
      runs = pass.to;
    }
  });
}

}  // namespace ndcuda::detail
