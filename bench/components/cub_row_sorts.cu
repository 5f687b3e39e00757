#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_store.cuh>
#include <type_traits>

#include "cub_row_sorts.hpp"

namespace bench {
namespace {

struct is_less {
  __device__ bool operator()(float a, float b) const { return a < b; }
};

/// A team of threads sorts each row.
template <int Capacity, class Value, bool IsRadix>
struct on_chip {
  static constexpr int items = Capacity <= 16 ? Capacity / 2 : Capacity <= 256 && !IsRadix ? 8 : 16;
  static constexpr int team = Capacity / items;
  static constexpr bool is_warp = team <= 32 && !IsRadix;
  static constexpr int threads = is_warp ? 128 : team;

  static auto pick() {
    if constexpr (is_warp) {
      return cuda::std::tuple<cub::WarpLoad<float, items, cub::WARP_LOAD_TRANSPOSE, team>*,
                              cub::WarpMergeSort<float, items, team, Value>*,
                              cub::WarpStore<int, items, cub::WARP_STORE_TRANSPOSE, team>*>();
    } else {
      return cuda::std::tuple<
          cub::BlockLoad<float, team, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>*,
          std::conditional_t<IsRadix, cub::BlockRadixSort<float, team, items, Value, 5>,
                             cub::BlockMergeSort<float, team, items, Value>>*,
          cub::BlockStore<int, team, items, cub::BLOCK_STORE_WARP_TRANSPOSE>*>();
    }
  }
  template <int Step>
  using step = std::remove_pointer_t<cuda::std::tuple_element_t<Step, decltype(pick())>>;
  using load = step<0>;
  using sort = step<1>;
  using store = step<2>;

  union storage {
    typename load::TempStorage loading;
    typename sort::TempStorage sorting;
    typename store::TempStorage storing;
  };
};

template <class Shape, bool IsRadix, bool HasOrder>
__global__ void __launch_bounds__(Shape::threads) sort_on_chip(cub_rows job) {
  extern __shared__ __align__(16) char bytes[];
  auto& shared = reinterpret_cast<typename Shape::storage*>(bytes)[threadIdx.x / Shape::team];
  const int row = (blockIdx.x * Shape::threads + threadIdx.x) / Shape::team;
  if (row >= job.rows) return;
  const auto wait = [] { Shape::is_warp ? __syncwarp() : __syncthreads(); };
  const int first = row * job.length;
  const int lane = threadIdx.x % Shape::team;
  float keys[Shape::items];
  int results[Shape::items];
  typename Shape::load(shared.loading).Load(job.input + first, keys, job.length, INFINITY);
  for (int i = 0; i < Shape::items; ++i) results[i] = lane * Shape::items + i;
  wait();
  typename Shape::sort sorter(shared.sorting);
  if constexpr (IsRadix && HasOrder) sorter.SortBlockedToStriped(keys, results);
  if constexpr (IsRadix && !HasOrder) sorter.SortBlockedToStriped(keys);
  if constexpr (!IsRadix && HasOrder) sorter.StableSort(keys, results, is_less{});
  if constexpr (!IsRadix && !HasOrder) sorter.StableSort(keys, is_less{});
  for (int i = 0; i < Shape::items && !HasOrder; ++i) results[i] = __float_as_int(keys[i]);
  int* const output = (HasOrder ? job.order : reinterpret_cast<int*>(job.output)) + first;
  if constexpr (IsRadix) {
    cub::StoreDirectStriped<Shape::team>(lane, output, results, job.length);
  } else {
    wait();
    typename Shape::store(shared.storing).Store(output, results, job.length);
  }
}

template <bool IsRadix, bool HasOrder, int Capacity = IsRadix ? 512 : 2>
cudaError_t launch_on_chip(const cub_rows& job, cudaStream_t on) {
  if constexpr (Capacity < longest_on_chip) {
    if (job.length > Capacity) return launch_on_chip<IsRadix, HasOrder, 2 * Capacity>(job, on);
  }
  using shape = on_chip<Capacity, std::conditional_t<HasOrder, int, cub::NullType>, IsRadix>;
  constexpr int teams = shape::threads / shape::team;
  constexpr int bytes = teams * sizeof(typename shape::storage);
  const auto kernel = sort_on_chip<shape, IsRadix, HasOrder>;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  kernel<<<(job.rows + teams - 1) / teams, shape::threads, bytes, on>>>(job);
  return cudaGetLastError();
}

template <class Routine>
cudaError_t sort_segments(const cub_rows& job, void* scratch, std::size_t& bytes, auto... last) {
  const int count = job.rows * job.length;
  return job.order == nullptr
             ? Routine::SortKeys(scratch, bytes, job.input, job.output, count, job.rows,
                                 job.offsets, job.offsets + 1, last...)
             : Routine::SortPairs(scratch, bytes, job.input, job.output, job.positions, job.order,
                                  count, job.rows, job.offsets, job.offsets + 1, last...);
}

cudaError_t sort_each_row(const cub_rows& job, void* scratch, std::size_t& bytes, cudaStream_t on) {
  cudaError_t status = cudaSuccess;
  for (int row = 0; row < (scratch == nullptr ? 1 : job.rows) && status == cudaSuccess; ++row) {
    const int first = row * job.length;
    status =
        job.order == nullptr
            ? cub_sort_vector(job.input + first, job.output + first, job.length, scratch, bytes, on)
            : cub::DeviceRadixSort::SortPairs(scratch, bytes, job.input + first, job.output + first,
                                              job.positions + first, job.order + first, job.length,
                                              0, 32, on);
  }
  return status;
}

}  // namespace

cudaError_t cub_sort_rows(cub_routine routine, const cub_rows& job, void* scratch,
                          std::size_t& scratch_bytes, cudaStream_t on) {
  if (routine == cub_routine::segmented_sort)
    return sort_segments<cub::DeviceSegmentedSort>(job, scratch, scratch_bytes, on);
  if (routine == cub_routine::segmented_radix_sort)
    return sort_segments<cub::DeviceSegmentedRadixSort>(job, scratch, scratch_bytes, 0, 32, on);
  if (routine == cub_routine::radix_sort_of_each_row)
    return sort_each_row(job, scratch, scratch_bytes, on);
  if (job.length > longest_on_chip) return cudaErrorNotSupported;
  scratch_bytes = 1;
  if (scratch == nullptr) return cudaSuccess;
  const bool has_order = job.order != nullptr;
  if (routine == cub_routine::radix_sort_on_chip)
    return has_order ? launch_on_chip<true, true>(job, on) : launch_on_chip<true, false>(job, on);
  return has_order ? launch_on_chip<false, true>(job, on) : launch_on_chip<false, false>(job, on);
}

template <class Key>
cudaError_t cub_sort_vector(const Key* input, Key* output, int count, void* scratch,
                            std::size_t& scratch_bytes, cudaStream_t on) {
  return cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, input, output, count, 0,
                                        8 * sizeof(Key), on);
}

template cudaError_t cub_sort_vector(const std::int32_t*, std::int32_t*, int, void*, std::size_t&,
                                     cudaStream_t);
template cudaError_t cub_sort_vector(const float*, float*, int, void*, std::size_t&, cudaStream_t);
template cudaError_t cub_sort_vector(const double*, double*, int, void*, std::size_t&,
                                     cudaStream_t);

}  // namespace bench
