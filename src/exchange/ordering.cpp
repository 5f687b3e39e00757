#include "exchange/ordering.hpp"

#include <exception>
#include <utility>

#include "cuda/device.hpp"
#include "memory/foreign_streams.hpp"
#include "ndcuda/external_use.hpp"

namespace ndcuda {
namespace detail {
namespace {

use use_of(const any_array& array) { return array.is_read_only ? use::read : use::write; }

/// Null if the driver lacks it. Looking it up keeps the driver out of the link.
template <class Function>
Function* driver_function(const char* name) {
  constexpr unsigned first_with_context_events = 12050;
  void* found = nullptr;
  ignore_cuda_error(cudaGetDriverEntryPointByVersion(name, &found, first_with_context_events,
                                                     cudaEnableDefault, nullptr));
  return reinterpret_cast<Function*>(found);
}

/// Records `point` anew, after the work of every stream of the current GPU.
bool record_on_every_stream(const event& point) {
  static auto* const current_context = driver_function<int(void**)>("cuCtxGetCurrent");
  static auto* const record = driver_function<int(void*, cudaEvent_t)>("cuCtxRecordEvent");
  void* context = nullptr;
  return current_context != nullptr && record != nullptr && current_context(&context) == 0 &&
         record(context, point.native_handle()) == 0;
}

}  // namespace

bool needs_ordering(const any_array& array) {
  return array.owner && array.owner->kind() != memory_kind::host &&
         element_count(array.elements.extents()) != 0 && device_count() > 0;
}

CUstream_st* stream_for(const any_array& array) {
  const stream current = stream::current();
  const bool is_elsewhere =
      runs_on_gpu(array.space) && current.gpu().native_handle() != array.owner->device();
  return is_elsewhere ? cudaStreamLegacy : current.native_handle();
}

void order_before(const any_array& array, CUstream_st* consumer) {
  if (needs_ordering(array)) make_stream_wait(*array.owner, consumer, use_of(array));
}

void order_after(const any_array& array, CUstream_st* producer) {
  if (needs_ordering(array)) record_foreign_work(*array.owner, producer, use::write);
}

void include_current_stream(const any_array& array) {
  if (needs_ordering(array)) order_after(array, stream_for(array));
}

// The consumer's stream may be gone by now, so the event covers them all. A second storage that
// borrows the first and is busy until that event gets the deferred release of any busy import.
void keep_until_gpu_catches_up(const any_array& array) {
  const device_scope on_gpu(device(array.owner->device()));
  const stream aside;
  const event caught_up(aside);
  if (!record_on_every_stream(caught_up)) {
    return check_cuda(cudaDeviceSynchronize(), "waiting for a consumer");
  }
  aside.wait(caught_up);
  const storage_ptr keeper =
      borrow(array.owner->kind(), array.data, array.elements, array.type, array.owner);
  record_foreign_work(*keeper, aside.native_handle(), use::read);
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
  if (!runs_on_gpu(array.space)) return wait_for_cpu(array.owner);
  enter(array.owner->device(), producer);
  order_before(array, stream_for(array));
  arguments_.push_back({array, producer});
}

foreign_call::~foreign_call() {
  for (const auto& [array, producer] : arguments_) {
    try {
      // The function may have launched its own kernels on the raw pointer.
      record_foreign_work(*array.owner, stream_for(array), use_of(array));
      if (producer) make_stream_wait(*array.owner, *producer, use::write);
    } catch (const std::exception&) {
      // Destructors never throw. The producer's next CUDA call reports a failed GPU.
    }
  }
}

}  // namespace detail

external_use::external_use(any_view array) : array_(std::move(array)) {
  const detail::any_array& contents = detail::any_view_access::contents(array_);
  detail::check_has_storage("external_use", contents.owner);
  if (contents.owner->kind() == memory_kind::host) return;
  stream_ = detail::stream_for(contents);
  detail::order_before(contents, stream_);
}

external_use::~external_use() {
  const detail::any_array& contents = detail::any_view_access::contents(array_);
  if (!detail::needs_ordering(contents)) return;
  try {
    detail::record_foreign_work(*contents.owner, stream_, detail::use_of(contents));
  } catch (const std::exception&) {
    // Destructors never throw. The next CUDA call reports a failed GPU.
  }
}

}  // namespace ndcuda
