#include "ordering/foreign_streams.hpp"

#include "cuda/current.hpp"

namespace ndcuda::detail {
namespace {

/// The thread's own timeline where the handle is its stream's, since that needs no events.
std::shared_ptr<timeline> timeline_for(cudaStream_t handle, const storage& memory) {
  refuse_in_capture("exchanging an array", "involves a stream that the graph does not record");
  timeline& here = running_timeline(memory.device());
  return here.handle() == handle ? here.shared_from_this()
                                 : timeline::borrow(handle, memory.device());
}

bool is_out_of_gpu_reach(const storage& memory) {
  return memory.kind() == memory_kind::host || memory.bytes().empty();
}

}  // namespace

void make_stream_wait(storage& memory, cudaStream_t consumer, use intended) {
  if (is_out_of_gpu_reach(memory)) return;
  memory.order_before(*timeline_for(consumer, memory), memory.range(), intended);
}

void record_foreign_work(storage& memory, cudaStream_t producer, use what) {
  if (!is_out_of_gpu_reach(memory))
    record_foreign_work(memory, *timeline_for(producer, memory), what);
}

void record_foreign_work(storage& memory, timeline& line, use what) {
  const std::uint64_t tick = line.advance();
  if (&line != &running_timeline(memory.device())) line.cover(tick);
  memory.remember(line, tick, memory.range(), what, false);
}

}  // namespace ndcuda::detail
