#include "transfer/staging.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <exception>
#include <memory>
#include <numeric>
#include <vector>

#include "base/integers.hpp"
#include "base/threads.hpp"
#include "cuda/device.hpp"
#include "memory/host_memory.hpp"

namespace ndcuda::detail {
namespace {

// A chunk stays in a core's cache between the CPU's copy and the GPU's.
constexpr std::int64_t chunk_bytes = std::int64_t{1} << 20;
constexpr int max_threads = 8;

template <std::size_t ItemSize>
void copy_items(std::byte* to, std::int64_t to_stride, const std::byte* from,
                std::int64_t from_stride, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, ItemSize);
  }
}

void copy_run(std::byte* to, std::int64_t to_stride, const std::byte* from,
              std::int64_t from_stride, std::int64_t count, int item_size) {
  if (to_stride == item_size && from_stride == item_size) {
    std::memcpy(to, from, static_cast<std::size_t>(count * item_size));
    return;
  }
  const auto copy = item_size == 1   ? copy_items<1>
                    : item_size == 2 ? copy_items<2>
                    : item_size == 4 ? copy_items<4>
                    : item_size == 8 ? copy_items<8>
                                     : copy_items<16>;
  copy(to, to_stride, from, from_stride, count);
}

/// What the threads of one copy share. Each takes the next chunk, and has two pinned buffers so
/// that it can work on one while the other crosses the bus.
class staged_copy {
 public:
  staged_copy(const element_sequence& on_cpu, std::byte* on_gpu, cudaStream_t handle)
      : on_cpu_(on_cpu), on_gpu_(on_gpu), handle_(handle) {}

  void upload(std::byte* buffers) {
    std::array<slot, 2> slots = {slot(buffers), slot(buffers + chunk_bytes)};
    for (std::size_t turn = 0;; turn ^= 1) {
      slot& next = slots[turn];
      wait(next);
      if (!claim(next)) return;
      on_cpu_.gather(next.start, next.bytes, next.buffer);
      send(next, on_gpu_ + next.start, next.buffer);
    }
  }

  void download(std::byte* buffers) {
    std::array<slot, 2> slots = {slot(buffers), slot(buffers + chunk_bytes)};
    std::size_t turn = 0;
    do {
      slot& next = slots[turn];
      if (claim(next)) send(next, next.buffer, on_gpu_ + next.start);
      turn ^= 1;
      slot& arriving = slots[turn];
      wait(arriving);
      if (arriving.bytes != 0) on_cpu_.scatter(arriving.start, arriving.bytes, arriving.buffer);
    } while (slots[turn ^ 1].bytes != 0);
  }

 private:
  struct slot {
    explicit slot(std::byte* pinned) : buffer(pinned) {}

    std::byte* buffer;
    unique_event crossed = make_event();
    std::int64_t start = 0;
    std::int64_t bytes = 0;  // zero when it holds no chunk
  };

  bool claim(slot& into) {
    into.start = next_start_.fetch_add(chunk_bytes, std::memory_order_relaxed);
    into.bytes = std::clamp<std::int64_t>(on_cpu_.bytes() - into.start, 0, chunk_bytes);
    return into.bytes != 0;
  }

  void send(const slot& chunk, void* to, const void* from) const {
    check_cuda(cudaMemcpyAsync(to, from, static_cast<std::size_t>(chunk.bytes), cudaMemcpyDefault,
                               handle_),
               "copy");
    check_cuda(cudaEventRecord(chunk.crossed.get(), handle_), "copy");
  }

  static void wait(const slot& chunk) {
    if (chunk.bytes != 0) check_cuda(cudaEventSynchronize(chunk.crossed.get()), "copy");
  }

  const element_sequence& on_cpu_;
  std::byte* on_gpu_;
  cudaStream_t handle_;
  std::atomic<std::int64_t> next_start_ = 0;
};

}  // namespace

element_sequence::element_sequence(const array_ref& array, const layout& packed)
    : first_(static_cast<std::byte*>(array.data)),
      item_size_(size_of(array.type)),
      count_(element_count(array.shape)) {
  std::array<std::size_t, max_rank> all_axes{};
  const std::span fastest_first(all_axes.data(), array.shape.size());
  std::iota(fastest_first.begin(), fastest_first.end(), 0);
  std::ranges::sort(fastest_first, {}, [&](std::size_t each) { return packed.strides[each]; });
  for (const std::size_t each : fastest_first) {
    const axis next = {array.shape[each], array.strides[each] * item_size_};
    if (next.extent == 1) continue;
    if (!axes_.empty() && axes_.back().extent * axes_.back().byte_stride == next.byte_stride) {
      axes_.back().extent *= next.extent;
    } else {
      axes_.push_back(next);
    }
  }
  if (axes_.empty()) axes_.push_back({1, item_size_});
}

/// Calls `visit(first element, count, bytes visited before)` for runs along the fastest axis.
template <class Visit>
void element_sequence::for_each_run(std::int64_t start, std::int64_t bytes,
                                    const Visit& visit) const {
  std::int64_t index[max_rank] = {};
  std::int64_t offset = 0;
  std::int64_t rest = start / item_size_;
  for (int each = 0; each < axes_.size(); ++each) {
    index[each] = rest % axes_[each].extent;
    rest /= axes_[each].extent;
    offset += index[each] * axes_[each].byte_stride;
  }
  const std::int64_t items = bytes / item_size_;
  for (std::int64_t done = 0; done < items;) {
    const std::int64_t count = std::min(axes_[0].extent - index[0], items - done);
    visit(first_ + offset, count, done * item_size_);
    done += count;
    offset -= index[0] * axes_[0].byte_stride;
    index[0] = 0;
    for (int each = 1; each < axes_.size(); ++each) {
      offset += axes_[each].byte_stride;
      if (++index[each] < axes_[each].extent) break;
      offset -= index[each] * axes_[each].byte_stride;
      index[each] = 0;
    }
  }
}

void element_sequence::gather(std::int64_t start, std::int64_t bytes, std::byte* to) const {
  for_each_run(start, bytes, [&](const std::byte* run, std::int64_t count, std::int64_t done) {
    copy_run(to + done, item_size_, run, axes_[0].byte_stride, count, item_size_);
  });
}

void element_sequence::scatter(std::int64_t start, std::int64_t bytes,
                               const std::byte* from) const {
  for_each_run(start, bytes, [&](std::byte* run, std::int64_t count, std::int64_t done) {
    copy_run(run, axes_[0].byte_stride, from + done, item_size_, count, item_size_);
  });
}

void copy_staged(const element_sequence& on_cpu, std::byte* on_gpu, bool is_upload,
                 timeline& line) {
  if (line.handle() == cudaStreamPerThread) {  // to our other threads that names other streams
    line.synchronize("copy");
    copy_staged(on_cpu, on_gpu, is_upload, *timeline::create(line.device()));
    return;
  }
  const int threads = static_cast<int>(std::min<std::int64_t>(
      {divide_up(on_cpu.bytes(), chunk_bytes), max_threads, available_threads()}));
  const auto buffer_bytes = static_cast<std::size_t>(2 * chunk_bytes * threads);
  const auto give_back = [=](void* block) {
    free_for_cpu(memory_kind::pinned, block, buffer_bytes);
  };
  const std::unique_ptr<void, decltype(give_back)> buffers(
      allocate_for_cpu(memory_kind::pinned, buffer_bytes), give_back);
  staged_copy shared(on_cpu, on_gpu, line.handle());
  std::vector<std::exception_ptr> failures(static_cast<std::size_t>(threads));
  run_side_by_side(threads, [&](int thread) {
    try {
      const device_guard on(line.device());
      std::byte* const own = static_cast<std::byte*>(buffers.get()) + 2 * chunk_bytes * thread;
      is_upload ? shared.upload(own) : shared.download(own);
    } catch (...) {
      failures[static_cast<std::size_t>(thread)] = std::current_exception();
    }
  });
  line.synchronize("copy");
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace ndcuda::detail
