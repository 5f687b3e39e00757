// Stands in for the .cu files where there is no nvcc.
#include "ndcuda/detail/sorting.hpp"
#include "sort/rows.hpp"

namespace ndcuda::detail {

#ifdef NDCUDA_SORT_HAS_KERNELS

bool can_sort_on_gpu() noexcept { return true; }

#else

bool can_sort_on_gpu() noexcept { return false; }

void queue_merge_sort(const sort_job&, scratch_parts&, cudaStream_t) { refuse_gpu_arrays("sort"); }
void queue_network_sort(const sort_job&, scratch_parts&, cudaStream_t) {
  refuse_gpu_arrays("sort");
}
std::int64_t longest_for_network(const sort_job&) { return 0; }
void queue_block_radix_sort(const sort_job&, scratch_parts&, cudaStream_t) {
  refuse_gpu_arrays("sort");
}
std::int64_t longest_for_block_radix(const sort_job&) { return 0; }
void queue_radix_sort(const sort_job&, scratch_parts&, cudaStream_t) { refuse_gpu_arrays("sort"); }
void queue_selection(const sort_job&, scratch_parts&, cudaStream_t) { refuse_gpu_arrays("topk"); }
void queue_gpu_job(const gather_job&, cudaStream_t) { refuse_gpu_arrays("unique"); }
void queue_gpu_job(const search_job&, cudaStream_t) { refuse_gpu_arrays("searchsorted"); }
void queue_gpu_job(const distinct_job&, cudaStream_t) { refuse_gpu_arrays("unique"); }

#endif

}  // namespace ndcuda::detail
