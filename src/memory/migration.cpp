// Hints about where managed memory should be, the user's and ours. A GPU that cannot migrate on
// demand ignores them.
#include <mutex>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/managed_access.hpp"
#include "memory/managed_pool.hpp"
#include "ndcuda/memory.hpp"
#include "ordering/submit.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {
namespace {

#if CUDART_VERSION >= 13000
constexpr auto* cuda_prefetch = cudaMemPrefetchAsync;
constexpr auto* cuda_advise = cudaMemAdvise;
#else
constexpr auto* cuda_prefetch = cudaMemPrefetchAsync_v2;
constexpr auto* cuda_advise = cudaMemAdvise_v2;
#endif

bool has_pages_to_move(const array_ref& array) {
  return *array.owner && element_count(array.shape) != 0 &&
         shares_managed_memory((*array.owner)->device());
}

cudaMemLocation location(const storage& memory, bool is_gpu) {
  return is_gpu ? cudaMemLocation{cudaMemLocationTypeDevice, memory.device()}
                : cudaMemLocation{cudaMemLocationTypeHost, 0};
}

struct prefetch_limit {
  std::once_flag found;
  std::size_t bytes = 0;
};

// More than half of the GPU's memory could push out the statement's other operands, or itself.
std::size_t max_prefetched_bytes(int device) {
  auto& limit = state_of<prefetch_limit>(device);
  std::call_once(limit.found, [&] {
    const device_guard on(device);
    std::size_t free_bytes = 0;
    ignore_cuda_error(cudaMemGetInfo(&free_bytes, &limit.bytes));
    limit.bytes /= 2;
  });
  return limit.bytes;
}

}  // namespace

void managed_pages::prefetch(timeline& line, byte_range part) {
  const std::size_t bytes = part.end - part.begin;
  if (bytes <= max_shared_page_bytes || bytes > max_prefetched_bytes(line.device())) return;
  ignore_cuda_error(cuda_prefetch(reinterpret_cast<void*>(part.begin), bytes,
                                  {cudaMemLocationTypeDevice, line.device()}, 0, line.handle()));
  note_gpu_use(part);
}

void prefetch_elements(const array_ref& array, bool to_gpu) {
  refuse_in_capture("prefetch", "cannot be recorded in a graph");
  if (!has_pages_to_move(array)) return;
  const storage_use pages = use_of(array, use::read);
  const device_guard on(pages.memory->device());
  timeline& line = current_timeline(pages.memory->device());
  const trace_range traced("prefetch");
  pages.memory->pages().note_gpu_use(pages.range);  // which spares it the usual prefetch
  submit(line, {&pages, 1}, [&] {
    check_cuda(cuda_prefetch(reinterpret_cast<void*>(pages.range.begin),
                             pages.range.end - pages.range.begin, location(*pages.memory, to_gpu),
                             0, line.handle()),
               "prefetch");
  });
  if (!to_gpu) pages.memory->pages().note_cpu_use();
}

void advise_elements(const array_ref& array, advice hint) {
  if (!has_pages_to_move(array)) return;
  const storage_use pages = use_of(array, use::read);
  // It would reach the array's neighbours, and outlast it.
  if (!pages.memory->is_borrowed() && pages.memory->bytes().size() <= max_shared_page_bytes) return;
  pages.memory->pages().take_advice();
  const auto tell = [&](cudaMemoryAdvise what, bool is_gpu) {
    check_cuda(
        cuda_advise(reinterpret_cast<void*>(pages.range.begin), pages.range.end - pages.range.begin,
                    what, location(*pages.memory, is_gpu)),
        "advise");
  };
  switch (hint) {
    case advice::unset:
      tell(cudaMemAdviseUnsetReadMostly, true);
      tell(cudaMemAdviseUnsetPreferredLocation, true);
      tell(cudaMemAdviseUnsetAccessedBy, true);
      tell(cudaMemAdviseUnsetAccessedBy, false);
      break;
    case advice::read_mostly:
      tell(cudaMemAdviseSetReadMostly, true);
      break;
    case advice::prefer_gpu:
    case advice::prefer_cpu:
      tell(cudaMemAdviseSetPreferredLocation, hint == advice::prefer_gpu);
      break;
    case advice::accessed_by_gpu:
    case advice::accessed_by_cpu:
      tell(cudaMemAdviseSetAccessedBy, hint == advice::accessed_by_gpu);
      break;
  }
}

}  // namespace ndcuda::detail
