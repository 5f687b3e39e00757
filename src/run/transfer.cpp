// Copies between the CPU and the GPU. Only packed blocks cross, in the order that the CPU's side
// already has, so any rearranging is left to the GPU.
#include <algorithm>
#include <cstring>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "graph/schedule.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

/// One end of a transfer: the user's own memory where that is packed, or else a temporary.
struct block {
  storage_ptr owner;
  void* data;

  array_ref ref(dtype type, const layout& elements) const {
    return {&owner, data, type, elements.extents(), elements.steps()};
  }
};

block new_block(memory_kind side, const layout& packed, dtype type) {
  auto [owner, data] =
      allocate(runs_on_gpu(side) ? memory_kind::device : memory_kind::host, packed, type);
  counters.temporaries.add();
  return {std::move(owner), data};
}

block packed_source(const node_ptr& value, const layout& packed, memory_kind from) {
  if (value->what == node::kind::array &&
      same_strides(packed.extents(), value->elements.strides, packed.strides)) {
    check_fresh(*value);
    return {value->memory, value->data + value->elements.offset * size_of(value->type)};
  }
  block result = new_block(from, packed, value->type);
  const assignment pack = {result.ref(value->type, packed), value};
  execute({&pack, 1}, from);
  return result;
}

void copy_bytes(void* to, const void* from, std::int64_t bytes, bool is_upload, int device) {
  const device_guard on(device);
  check_cuda(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDefault,
                             current_stream()),
             "copy");
  check_cuda(cudaStreamSynchronize(current_stream()), "copy");
  (is_upload ? counters.bytes_to_device : counters.bytes_to_host).add(bytes);
}

}  // namespace

void transfer(const assignment& copy, memory_kind to, memory_kind from) {
  check_assignment(copy);
  const array_ref& destination = copy.destination;
  if (element_count(destination.shape) == 0) return;

  // A value that broadcasts crosses at its own size.
  const node& value = *copy.value;
  const bool is_upload = runs_on_gpu(to);
  const bool has_same_shape = std::ranges::equal(value.shape(), destination.shape);
  const layout packed = is_upload && value.what == node::kind::array
                            ? dense_like(value.shape(), value.elements.strides)
                        : has_same_shape && !is_upload
                            ? dense_like(value.shape(), destination.strides.data())
                            : dense_layout(value.shape());
  const bool lands_directly =
      has_same_shape && same_strides(destination.shape, destination.strides.data(), packed.strides);

  const block source = packed_source(copy.value, packed, from);
  const block target = lands_directly ? block{*destination.owner, destination.data}
                                      : new_block(to, packed, destination.type);
  copy_bytes(target.data, source.data, element_count(value.shape()) * size_of(value.type),
             is_upload, (is_upload ? target : source).owner->device());
  target.owner->record(use::write, false);
  if (lands_directly) return;
  const assignment unpack = {destination, array_node(target.ref(destination.type, packed))};
  execute({&unpack, 1}, to);
}

void read_item(const node_ptr& value, memory_kind from, void* item) {
  if (element_count(value->shape()) != 1) {
    throw shape_error(text("item: shape ", value->shape(), " does not have exactly one element"));
  }
  const block source = packed_source(value, dense_layout(value->shape()), from);
  if (runs_on_gpu(from)) {
    copy_bytes(item, source.data, size_of(value->type), false, source.owner->device());
  } else {
    std::memcpy(item, source.data, static_cast<std::size_t>(size_of(value->type)));
  }
}

}  // namespace ndcuda::detail
