#include "ordering/submit.hpp"

#include <vector>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "named/writes.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/ordering.hpp"
#include "ordering/retirement.hpp"
#include "profile/trace.hpp"
#include "recording/recording.hpp"

namespace ndcuda::detail {

void common_device::add(const storage* memory) {
  if (memory == nullptr || !runs_on_gpu(memory->kind())) return;
  if (device_ && *device_ != memory->device()) {
    throw cuda_error(text(operation_, ": the operands are on different GPUs, ", *device_, " and ",
                          memory->device(), "; move one with nd::copy or nd::to_device"),
                     cudaErrorInvalidDevice);
  }
  device_ = memory->device();
}

int common_device::value() const { return device_ ? *device_ : current_device(); }

storage_use use_of(const array_ref& array, use what) {
  if (array.displacement) return {array.owner->get(), (*array.owner)->range(), what};
  return {array.owner->get(), range_of(array.data, array.type, array.shape, array.strides.data()),
          what};
}

void order_before(timeline& line, std::span<const storage_use> uses) {
  // Each replay is ordered instead.
  if (recording* const capture = this_thread_target.capture) return capture->begin_work();
  for (const storage_use& each : uses) {
    each.memory->order_before(line, each.range, each.what);
    if (!each.memory->is_manual()) each.memory->pages().send_to_gpu(line, each.range);
  }
}

void remember_queued(timeline& line, std::span<const storage_use> uses) {
  ++submissions_of_this_thread;
  if (recording* const capture = this_thread_target.capture) return capture->end_work(uses);
  const std::uint64_t tick = line.advance();
  for (const storage_use& each : uses)
    each.memory->remember(line, tick, each.range, each.what, true);
}

void wait_on_cpu(const storage_use& wanted, const char* operation) {
  note_host_use();
  // What is adapted as host memory may be pinned or managed to another storage.
  if (wanted.memory->kind() == memory_kind::host && !wanted.memory->may_be_busy(wanted.what))
    return;
  refuse_in_capture(operation,
                    "uses pinned or managed memory on the CPU, and so waits for the GPU");
  wanted.memory->wait_on_cpu(wanted.range, wanted.what);
}

void wait_for_cpu(const array_ref& array, use what) {
  if (what == use::write) before_unseen_writes(array);
  if (*array.owner) wait_on_cpu(use_of(array, what), "element access");
}

void enqueue_call(void (*call)(void*, cudaStream_t), void* callable,
                  std::span<const array_use> uses) {
  const trace_range traced("enqueue");
  release_some_finished();
  std::vector<storage_ptr> owners;  // the call may rebind or drop the arrays
  std::vector<storage_use> touched;
  for (const array_use& each : uses) {
    check_has_storage("enqueue", *each.array.owner);
    if (each.what == use::write) (*each.array.owner)->expose();
    owners.push_back((*each.array.owner)->shared_from_this());
    touched.push_back(use_of(each.array, each.what));
  }
  common_device shared("enqueue");
  for (const storage_use& each : touched) shared.add(each.memory);
  const int device = shared.value();
  const device_guard on(device);
  timeline& line = current_timeline(device);
  for (const array_use& each : uses) {
    if (each.what == use::write) before_writing(each.array);
  }
  submit(line, touched, [&] { call(callable, line.handle()); });
}

void set_storage_ordering(const storage_ptr& memory, ordering mode) {
  check_has_storage("set_ordering", memory);
  const bool opts_in = memory->is_manual() && mode == ordering::automatic;
  memory->set_manual(mode == ordering::manual);
  if (!opts_in || device_count() == 0) return;
  // What was queued in the meantime is unknown, so the current stream stands for all of it.
  timeline& line =
      running_timeline(runs_on_gpu(memory->kind()) ? memory->device() : current_device());
  memory->remember(line, line.advance(), memory->range(), use::write, false);
}

device device_holding(const storage_ptr& memory) {
  check_has_storage("device_of", memory);
  return device(memory->device());
}

}  // namespace ndcuda::detail
