// Copies between the CPU and the GPU, and between GPUs. Only packed blocks cross, in the order that
// the CPU's side already has, so any rearranging is left to the GPU.
#include <algorithm>
#include <array>
#include <cstring>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/faults.hpp"
#include "cuda/managed_access.hpp"
#include "cuda/pointers.hpp"
#include "graph/schedule.hpp"
#include "host/placement.hpp"
#include "layout/strides.hpp"
#include "memory/temporary.hpp"
#include "named/resolved_statement.hpp"
#include "named/writes.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"
#include "ordering/submit.hpp"
#include "profile/trace.hpp"
#include "transfer/staging.hpp"

namespace ndcuda::detail {
namespace {

enum class completion : std::uint8_t { waited_for, queued };

/// One end of a transfer: the user's own memory, or a packed temporary.
struct block {
  array_ref ref() const { return {&owner, data, type, elements.extents(), elements.steps()}; }
  std::int64_t bytes() const { return element_count(elements.extents()) * size_of(type); }
  bool is_laid_out_as(const layout& packed) const {
    return same_strides(packed.extents(), elements.strides, packed.strides);
  }

  storage_ptr owner;
  std::byte* data;
  dtype type;
  layout elements;
};

block block_of(const array_ref& array) {
  return {
      *array.owner, static_cast<std::byte*>(array.data), array.type, {array.shape, array.strides}};
}

block block_of(const node& array) {
  note_use(array);
  return block_of(ref_of(array));
}

block new_block(memory_kind side, const layout& packed, dtype type) {
  auto [owner, data] = allocate_temporary(side, packed, type);
  return {std::move(owner), static_cast<std::byte*>(data), type, packed};
}

void assign(const array_ref& destination, node_ptr value, memory_kind where) {
  const assignment statement = {destination, std::move(value)};
  execute({&statement, 1}, where);
}

/// The GPU of some array under `value`, or the current one if there is none.
int device_under(const node& value) {
  if (device_count() <= 1) return current_device();
  const node* const stored =
      find_node(value, [](const node& each) { return each.memory != nullptr; });
  return stored != nullptr ? stored->memory->device() : current_device();
}

block packed_source(const node_ptr& value, const layout& packed, memory_kind from) {
  if (value->what == node::kind::array) {
    block own = block_of(*value);
    if (own.is_laid_out_as(packed)) return own;
  }
  block result = new_block(from, packed, value->type);
  assign(result.ref(), value, from);
  return result;
}

/// An array without the repeats of its broadcast axes, which need not cross the bus.
node_ptr without_repeats(const node_ptr& value) {
  if (value->what != node::kind::array) return value;
  block own = block_of(*value);
  for (int axis = 0; axis < own.elements.rank; ++axis) {
    if (own.elements.strides[axis] == 0) own.elements.shape[axis] = 1;
  }
  return std::ranges::equal(own.elements.extents(), value->shape()) ? value : array_node(own.ref());
}

bool is_pageable(const block& on_cpu) {
  return on_cpu.owner->kind() == memory_kind::host &&
         place_of_pointer(on_cpu.data, "copy").kind == memory_kind::host;
}

void queue_copy(void* to, const void* from, std::int64_t bytes, const timeline& line) {
  check_cuda(
      cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDefault, line.handle()),
      "copy");
}

/// Queues a copy between two blocks with one packed layout, on the stream of `device`.
void queue_block_copy(const block& to, const block& from, int device) {
  timeline& line = current_timeline(device);
  const std::array uses = {use_of(from.ref(), use::read), use_of(to.ref(), use::write)};
  submit(line, uses, [&] { queue_copy(to.data, from.data, from.bytes(), line); });
}

/// The GPU's side is packed. So is the CPU's, unless it is large enough to be staged.
void cross(const block& on_cpu, const block& on_gpu, bool is_upload, completion until) {
  const int device = on_gpu.owner->device();
  if (until == completion::queued) {
    queue_block_copy(is_upload ? on_gpu : on_cpu, is_upload ? on_cpu : on_gpu, device);
  } else {
    timeline& line = current_timeline(device);
    const storage_use cpu_use = use_of(on_cpu.ref(), is_upload ? use::read : use::write);
    const storage_use gpu_use = use_of(on_gpu.ref(), is_upload ? use::write : use::read);
    const bool is_staged = on_cpu.bytes() >= min_staged_bytes &&
                           (!on_cpu.is_laid_out_as(on_gpu.elements) || is_pageable(on_cpu));
    run_now({&cpu_use, 1}, "copy", [&] {
      submit(line, {&gpu_use, 1}, [&] {
        if (is_staged) {
          copy_staged({on_cpu.ref(), on_gpu.elements}, on_gpu.data, is_upload, line);
        } else {
          queue_copy(is_upload ? on_gpu.data : on_cpu.data, is_upload ? on_cpu.data : on_gpu.data,
                     on_cpu.bytes(), line);
        }
      });
      line.synchronize("copy");
    });
  }
  (is_upload ? counters.bytes_to_device : counters.bytes_to_host).add(on_cpu.bytes());
}

/// Calls `fill` with a block on the destination's side, and gets its values into the destination.
template <class Fill>
void land(const array_ref& destination, memory_kind side, const layout& packed, bool may_be_strided,
          const Fill& fill) {
  const block own = block_of(destination);
  if (std::ranges::equal(packed.extents(), destination.shape) &&
      (may_be_strided || own.is_laid_out_as(packed))) {
    before_writing(destination);
    fill(own);
    return;
  }
  const block target = new_block(side, packed, destination.type);
  fill(target);
  assign(destination, array_node(target.ref()), side);
}

bool is_large(const node& value) {
  return element_count(value.shape()) >= min_staged_bytes / size_of(value.type);
}

void upload(const assignment& copy, completion until) {
  const device_guard on((*copy.destination.owner)->device());
  const node_ptr value = without_repeats(copy.value);
  const bool is_array = value->what == node::kind::array;
  const layout packed =
      is_array ? dense_like(value->shape(), value->elements.strides) : dense_layout(value->shape());
  const block source = is_array && is_large(*value)
                           ? block_of(*value)
                           : packed_source(value, packed, memory_kind::host);
  land(copy.destination, memory_kind::device, packed, false,
       [&](const block& target) { cross(source, target, true, until); });
}

void download(const assignment& copy, completion until) {
  const device_guard on(device_under(*copy.value));
  const node_ptr value = without_repeats(copy.value);
  const layout packed = std::ranges::equal(value->shape(), copy.destination.shape)
                            ? dense_like(value->shape(), copy.destination.strides.data())
                            : dense_layout(value->shape());
  const block source = packed_source(value, packed, memory_kind::device);
  land(copy.destination, memory_kind::host, packed, is_large(*value),
       [&](const block& target) { cross(target, source, false, until); });
}

void read_item_on_cpu(const node_ptr& value, void* item) {
  if (value->what != node::kind::array) {
    return assign({nullptr, item, value->type, value->shape(), value->elements.steps()}, value,
                  memory_kind::host);
  }
  note_use(*value);
  const array_ref element = ref_of(*value);
  const storage_use read = use_of(element, use::read);
  run_now({&read, 1}, "item",
          [&] { std::memcpy(item, element.data, static_cast<std::size_t>(size_of(value->type))); });
}

/// Whether the CPU had better reach the managed side of a copy itself.
bool is_for_cpu(const assignment& copy, memory_kind to, memory_kind from) {
  if (from == memory_kind::managed) {
    const node& value = *copy.value;
    const bool has_stayed = value.what == node::kind::array && value.memory &&
                            value.memory->pages().are_all_on_cpu() &&
                            value.memory->is_ready_for_cpu(use::read);
    return has_stayed || !runs_on_gpu(place_value(value, from));
  }
  const storage_ptr& owner = *copy.destination.owner;
  if (to != memory_kind::managed || !owner || !shares_managed_memory(owner->device())) return false;
  return !is_large(*copy.value) || copy.value->what != node::kind::array;
}

/// Whether the copy needs no pass on the CPU, which would have to wait.
bool is_plain_copy(const assignment& copy, const array_ref& pinned, bool is_upload) {
  if (!block_of(pinned).is_laid_out_as(dense_like(pinned.shape, pinned.strides.data())))
    return false;
  return is_upload ? copy.value->what == node::kind::array
                   : std::ranges::equal(without_repeats(copy.value)->shape(), pinned.shape);
}

/// Runs a copy in a kernel, which reaches the pinned side at an address of its own.
void copy_by_kernel(const assignment& copy, const array_ref& pinned, bool is_upload) {
  const storage& memory = **pinned.owner;
  if (memory.gpu_offset() == 0) return execute({&copy, 1}, memory_kind::device);
  const auto mapped = std::make_shared<storage>(
      memory.kind(), memory.device(),
      borrowed_block{{memory.bytes().data() + memory.gpu_offset(), memory.bytes().size()}},
      storage::aliasing::impossible);
  array_ref seen = pinned;
  seen.owner = &mapped;
  seen.data = static_cast<std::byte*>(pinned.data) + memory.gpu_offset();
  const auto in_mapped = [&](const node& leaf, const layout&) {
    seen.type = leaf.type;
    return stored_node(seen);
  };
  const assignment moved =
      is_upload ? assignment{copy.destination, with_leaves_replaced(copy.value, in_mapped)}
                : assignment{seen, copy.value};
  const int device = is_upload ? (*copy.destination.owner)->device() : device_under(*copy.value);
  const device_guard on(device);
  if (!is_upload) before_writing(pinned);
  const storage_use used = use_of(pinned, is_upload ? use::read : use::write);
  submit(current_timeline(device), {&used, 1}, [&] { execute({&moved, 1}, memory_kind::device); });
}

}  // namespace

void transfer(const assignment& copy, memory_kind to, memory_kind from) {
  if (runs_on_gpu(to) == runs_on_gpu(from)) return execute({&copy, 1}, to);
  check_assignment(copy);
  if (element_count(copy.destination.shape) == 0) return;
  refuse_in_capture("copy", "waits for the GPU (nd::copy_async does not)");
  if (is_for_cpu(copy, to, from)) return execute({&copy, 1}, memory_kind::host);
  const bool is_upload = runs_on_gpu(to);
  const trace_range traced(is_upload ? "upload" : "download");
  traced.describe(copy.value);
  with_faults_postponed([&] { (is_upload ? upload : download)(copy, completion::waited_for); });
  release_some_finished();
}

void transfer_async(const assignment& copy, const array_ref& pinned, bool is_upload) {
  check_assignment(copy);
  if (element_count(copy.destination.shape) == 0) return;
  const trace_range traced("copy_async");
  traced.describe(copy.value);
  release_some_finished();
  if (is_plain_copy(copy, pinned, is_upload)) {
    (is_upload ? upload : download)(copy, completion::queued);
    return;
  }
  // A kernel can reach pinned memory itself.
  const int item_size = size_of(pinned.type);
  if (reinterpret_cast<std::intptr_t>(pinned.data) % item_size != 0) {
    throw interop_error(text("copy_async: ", pinned.data, " is not aligned to the ", item_size,
                             " bytes that the GPU needs for ", pinned.type, "; use nd::copy"));
  }
  copy_by_kernel(copy, pinned, is_upload);
  (is_upload ? counters.bytes_to_device : counters.bytes_to_host)
      .add(element_count(pinned.shape) * item_size);
}

void copy_on_gpus(const assignment& copy, memory_kind where) {
  const storage_ptr& owner = *copy.destination.owner;
  const int from = device_count() > 1 && owner ? device_under(*copy.value) : -1;
  if (from < 0 || from == owner->device() || element_count(copy.destination.shape) == 0) {
    execute({&copy, 1}, where);
    return;
  }
  check_assignment(copy);
  refuse_in_capture("copy", "involves two GPUs");
  const trace_range traced("copy between GPUs");
  traced.describe(copy.value);
  const device_guard at_source(from);
  const layout packed = dense_layout(copy.value->shape());
  const block source = packed_source(copy.value, packed, memory_kind::device);
  const device_guard at_destination(owner->device());
  land(copy.destination, memory_kind::device, packed, false, [&](const block& target) {
    timeline& line = current_timeline(owner->device());
    const std::array uses = {use_of(source.ref(), use::read), use_of(target.ref(), use::write)};
    submit(line, uses, [&] {
      check_cuda(cudaMemcpyPeerAsync(target.data, owner->device(), source.data, from,
                                     static_cast<std::size_t>(source.bytes()), line.handle()),
                 "copy");
    });
  });
}

void read_item(const node_ptr& value, memory_kind from, void* item) {
  if (element_count(value->shape()) != 1) {
    throw shape_error(text("item: shape ", value->shape(), " does not have exactly one element"));
  }
  if (!runs_on_gpu(place_value(*value, from))) return read_item_on_cpu(value, item);
  const layout packed = dense_layout(value->shape());
  refuse_in_capture("item");
  const trace_range traced("item");
  traced.describe(value);
  const int device = device_under(*value);
  const device_guard on(device);
  const block source = packed_source(value, packed, from);
  const storage_use read = use_of(source.ref(), use::read);
  timeline& line = current_timeline(device);
  submit(line, {&read, 1}, [&] { queue_copy(item, source.data, source.bytes(), line); });
  counters.bytes_to_host.add(source.bytes());
  line.synchronize("item");
  release_some_finished();
}

}  // namespace ndcuda::detail
