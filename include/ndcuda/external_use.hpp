// Ordering for work that reaches an array through its raw pointer.
#pragma once

#include "ndcuda/any_view.hpp"
#include "ndcuda/stream.hpp"

namespace ndcuda {

/// Brackets work that another library, or your own kernel, queues on the current stream.
///
/// That work starts after ndcuda's earlier work on the array, on any stream. Once the bracket ends,
/// later statements, CPU reads and the freeing of the array wait for it in turn. It counts as a
/// write unless the array is const.
class [[nodiscard]] external_use {
 public:
  explicit external_use(any_view array);
  external_use(const external_use&) = delete;
  external_use& operator=(const external_use&) = delete;
  ~external_use();

  /// The `cudaStream_t` to queue the work on. Null for host memory, which needs no GPU.
  CUstream_st* native_stream() const noexcept { return stream_; }

 private:
  any_view array_;
  CUstream_st* stream_ = nullptr;
};

}  // namespace ndcuda
