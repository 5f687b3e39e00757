// Describes an array to a consumer, and keeps it for as long as the consumer may be using it.
#include <exception>
#include <utility>

#include "cuda/current.hpp"
#include "exchange/ordering.hpp"
#include "exchange/type_codes.hpp"
#include "ndcuda/error.hpp"
#include "ordering/foreign_streams.hpp"

namespace ndcuda::detail {

std::string interface_code(dtype type) { return numpy_code(type); }

tensor_place place_of(const any_array& array) {
  switch (array.space) {
    case memory_kind::device:
      return {dl::cuda, gpu_of(array)};
    case memory_kind::pinned:
      return {dl::cuda_host, 0};
    case memory_kind::managed:
      return {dl::cuda_managed, 0};
    default:
      return {dl::cpu, 0};
  }
}

void check_legacy_exportable(const any_array& array) {
  if (!array.is_read_only) return;
  throw interop_error(
      "to_dlpack_legacy: the elements are read-only, which a legacy tensor cannot say: export a "
      "versioned tensor or a copy");
}

exported_array::exported_array(any_array array, const export_options& options)
    : array_(std::move(array)), is_copy_(options.is_copy) {
  array_.elements = with_canonical_strides(array_.elements);
  if (array_.owner && !array_.is_read_only) {
    before_unseen_writes(array_.ref());
    array_.owner->expose();
  }
  if (options.is_unordered || !needs_ordering(array_)) return;
  refuse_in_capture("to_dlpack", "involves a consumer that the graph does not record");
  const int gpu = array_.owner->device();
  timeline& here = running_timeline(gpu);
  if (is_used_by_cpu(array_, options.consumer.has_value())) {
    if (options.follows_current_stream) here.wait_on_cpu(here.advance());
    wait_for_cpu(array_.ref(), allowed_use(array_));
  }
  cudaStream_t consumer = options.consumer ? options.consumer->native_handle() : here.handle();
  std::optional<stream_scope> on_consumer;
  if (options.consumer) on_consumer.emplace(*options.consumer);
  // Not remembered as a write of the array, which would make its other readers wait.
  if (options.follows_current_stream && consumer != here.handle()) {
    timeline::borrow(consumer, gpu)->wait_for(here, here.advance());
  }
  order_before(array_, consumer, allowed_use(array_));
  timeline& line = running_timeline(gpu);
  if (line.handle() == consumer && !line.is_borrowed()) lasting_consumer_ = line.shared_from_this();
}

// DLPack lets a consumer call the deleter while its kernels are still queued. A stream that is not
// ours to keep may be gone by then.
exported_array::~exported_array() {
  if (!needs_ordering(array_)) return;
  try {
    if (lasting_consumer_) {
      record_foreign_work(*array_.owner, *lasting_consumer_, allowed_use(array_));
    } else {
      record_work_of_every_stream(array_.owner->shared_from_this(), allowed_use(array_));
    }
  } catch (const std::exception&) {
    // Destructors never throw.
  }
}

tensor_fields exported_array::fields() {
  return {.data = element_count(array_.elements.extents()) == 0 ? nullptr : array_.data,
          .place = place_of(array_),
          .rank = array_.elements.rank,
          .code = dlpack_code(array_.type),
          .bits = 8 * size_of(array_.type),
          .lanes = 1,
          .shape = array_.elements.shape,
          .strides = array_.elements.strides,
          .flags = (array_.is_read_only ? dl::read_only : 0) | (is_copy_ ? dl::is_copied : 0)};
}

}  // namespace ndcuda::detail
