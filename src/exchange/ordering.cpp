#include "exchange/ordering.hpp"

#include <cstddef>
#include <exception>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/driver.hpp"
#include "cuda/stream_calls.hpp"
#include "ordering/foreign_streams.hpp"
#include "ordering/retirement.hpp"

namespace ndcuda::detail {
namespace {

/// Records `point` after the work of every stream of the current GPU.
bool record_on_every_stream(cudaEvent_t point) {
  static auto* const current_context = driver_function<int(void**)>("cuCtxGetCurrent");
  static auto* const record = driver_function<int(void*, cudaEvent_t)>("cuCtxRecordEvent");
  void* context = nullptr;
  return current_context != nullptr && record != nullptr && current_context(&context) == 0 &&
         record(context, point) == 0;
}

/// False if a capture is in the way, which marking or waiting for the whole GPU would end.
bool try_record_work_of_every_stream(const storage_ptr& memory, use what) {
  constexpr const char* operation = "waiting for a consumer";
  const device_guard on(memory->device());
  unique_event caught_up;
  {
    const auto no_captures = try_hold_off_captures(memory->device());
    if (!no_captures) return false;
    caught_up = make_event();
    if (!record_on_every_stream(caught_up.get())) {
      check_cuda(cudaDeviceSynchronize(), operation);
      return true;
    }
  }
  // A stream of its own waits for the event, so that only later uses of the memory are held back.
  const std::shared_ptr<timeline> aside = timeline::create(memory->device());
  wait_for_event(aside->handle(), caught_up.get(), operation);
  const std::uint64_t tick = aside->advance();
  memory->remember(*aside, tick, memory->range(), what, false);
  // Freeing it any sooner would make a stream with real work wait.
  retire(memory, {{aside, tick}});
  return true;
}

}  // namespace

bool needs_ordering(const any_array& array) {
  return array.owner && array.owner->kind() != memory_kind::host &&
         element_count(array.elements.extents()) != 0 && device_count() > 0;
}

bool is_used_by_cpu(const any_array& array, bool names_stream) {
  return !runs_on_gpu(array.space) || (array.space == memory_kind::managed && !names_stream);
}

CUstream_st* stream_for(const any_array& array) {
  return running_timeline(array.owner->device()).handle();
}

void order_before(const any_array& array, CUstream_st* consumer, use intended) {
  if (needs_ordering(array)) make_stream_wait(*array.owner, consumer, intended);
}

void order_after(const any_array& array, CUstream_st* producer) {
  if (needs_ordering(array)) record_foreign_work(*array.owner, producer, use::write);
}

void include_current_stream(const any_array& array, use what) {
  if (needs_ordering(array)) record_foreign_work(*array.owner, stream_for(array), what);
}

void record_work_of_every_stream(const storage_ptr& memory, use what) noexcept {
  try {
    if (try_record_work_of_every_stream(memory, what)) return;
    release_later(
        {nullptr, [memory, what](std::nullptr_t) { record_work_of_every_stream(memory, what); }});
  } catch (const std::exception&) {
    // Deleters never throw. CUDA has failed or shut down, so the consumer's work is over too.
  }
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
  if (runs_on_gpu(array.space)) {
    enter(array.owner->device(), producer);
    order_before(array, stream_for(array), allowed_use(array));
  } else {
    wait_for_cpu(array.ref(), allowed_use(array));
  }
  arguments_.push_back({array, producer});
}

foreign_call::~foreign_call() {
  for (const auto& [array, producer] : arguments_) {
    try {
      include_current_stream(array, allowed_use(array));
      if (is_used_by_cpu(array, producer.has_value())) {
        wait_for_cpu(array.ref(), use::write);
      } else if (producer) {
        order_before(array, *producer, use::write);
      }
    } catch (const std::exception&) {
      // Destructors never throw. The producer's next CUDA call reports a failed GPU.
    }
  }
}

}  // namespace ndcuda::detail
