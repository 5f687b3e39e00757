// Stands in for the .cu files where there is no nvcc.
#include "ndcuda/detail/sorting.hpp"
#include "sort/cub_sorts.hpp"
#include "sort/rows.hpp"

namespace ndcuda::detail {

#ifdef NDCUDA_SORT_HAS_KERNELS

bool can_sort_on_gpu() noexcept { return true; }

#else

bool can_sort_on_gpu() noexcept { return false; }

void queue_merge_sort(const sort_job&, scratch_parts&, cudaStream_t) { refuse_gpu_arrays("sort"); }
void queue_radix_sort(const sort_job&, scratch_parts&, cudaStream_t) { refuse_gpu_arrays("sort"); }
void queue_selection(const sort_job&, scratch_parts&, cudaStream_t) { refuse_gpu_arrays("topk"); }
void queue_gpu_job(const gather_job&, cudaStream_t) { refuse_gpu_arrays("unique"); }
void queue_gpu_job(const search_job&, cudaStream_t) { refuse_gpu_arrays("searchsorted"); }
void queue_gpu_job(const distinct_job&, cudaStream_t) { refuse_gpu_arrays("unique"); }

cudaError_t cub_sort_keys(void*, std::size_t&, cub_key, const void*, void*, std::int64_t,
                          cudaStream_t) {
  refuse_gpu_arrays("sort");
}

cudaError_t cub_sort_pairs(void*, std::size_t&, cub_pairs&, std::int64_t, cudaStream_t) {
  refuse_gpu_arrays("argsort");
}

#endif

}  // namespace ndcuda::detail
