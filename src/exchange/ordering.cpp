#include "exchange/ordering.hpp"

#include <exception>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "memory/foreign_streams.hpp"
#include "memory/retirement.hpp"

namespace ndcuda::detail {
namespace {

/// Null if the driver lacks it. Looking it up keeps the driver out of the link.
template <class Function>
Function* driver_function(const char* name) {
  constexpr unsigned first_with_context_events = 12050;
  void* found = nullptr;
  ignore_cuda_error(cudaGetDriverEntryPointByVersion(name, &found, first_with_context_events,
                                                     cudaEnableDefault, nullptr));
  return reinterpret_cast<Function*>(found);
}

/// Records `point` after the work of every stream of the current GPU.
bool record_on_every_stream(cudaEvent_t point) {
  static auto* const current_context = driver_function<int(void**)>("cuCtxGetCurrent");
  static auto* const record = driver_function<int(void*, cudaEvent_t)>("cuCtxRecordEvent");
  void* context = nullptr;
  return current_context != nullptr && record != nullptr && current_context(&context) == 0 &&
         record(context, point) == 0;
}

}  // namespace

bool needs_ordering(const any_array& array) {
  return array.owner && array.owner->kind() != memory_kind::host &&
         element_count(array.elements.extents()) != 0 && device_count() > 0;
}

CUstream_st* stream_for(const any_array& array) {
  return running_timeline(array.owner->device()).handle();
}

void order_before(const any_array& array, CUstream_st* consumer) {
  if (needs_ordering(array)) make_stream_wait(*array.owner, consumer, use::write);
}

void order_after(const any_array& array, CUstream_st* producer) {
  if (needs_ordering(array)) record_foreign_work(*array.owner, producer, use::write);
}

// As a read, because a write would make the array's expressions stale. `order_before` waits for
// both.
void include_current_stream(const any_array& array) {
  if (needs_ordering(array)) record_foreign_work(*array.owner, stream_for(array), use::read);
}

// A stream of its own waits for the event, so that no stream with real work is held back.
void keep_until_gpu_catches_up(const storage_ptr& memory) {
  const device_guard on(memory->device());
  const unique_event caught_up = make_event();
  if (!record_on_every_stream(caught_up.get())) {
    return synchronize_device(memory->device(), "waiting for a consumer");
  }
  const std::shared_ptr<timeline> aside = timeline::create(memory->device());
  check_cuda(cudaStreamWaitEvent(aside->handle(), caught_up.get(), 0), "waiting for a consumer");
  retire(memory, {{aside, aside->advance()}});
}

CUstream_st* foreign_call::enter(int gpu, maybe_stream producer) {
  if (!on_gpu_) {
    on_gpu_.emplace(gpu < 0 ? device::current() : device(gpu));
    if (producer) on_stream_.emplace(stream::borrow(*producer));
  }
  const stream current = stream::current();
  return gpu < 0 || gpu == current.gpu().native_handle() ? current.native_handle()
                                                         : cudaStreamLegacy;
}

void foreign_call::admit(const any_array& array, maybe_stream producer) {
  if (!needs_ordering(array)) return;
  if (!runs_on_gpu(array.space)) return wait_for_cpu(array.ref(), use::write);
  enter(array.owner->device(), producer);
  order_before(array, stream_for(array));
  arguments_.push_back({array, producer});
}

foreign_call::~foreign_call() {
  for (const auto& [array, producer] : arguments_) {
    try {
      include_current_stream(array);
      if (producer) order_before(array, *producer);
    } catch (const std::exception&) {
      // Destructors never throw. The producer's next CUDA call reports a failed GPU.
    }
  }
}

}  // namespace ndcuda::detail
