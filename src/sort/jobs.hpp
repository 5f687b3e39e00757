// Work on dense rows, which is all that the CPU's loops and the GPU's kernels see. No job is empty.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "sort/keys.hpp"

namespace ndcuda::detail {

/// Sorts each row stably, and writes its first `kept` elements, their indices, or both.
struct sort_job {
  key_format format;
  std::int64_t rows;
  std::int64_t length;
  std::int64_t kept;
  const void* input;
  void* values;           ///< Null if not wanted.
  std::int64_t* indices;  ///< Null if not wanted.
};

/// Finds `count` values in each sorted row.
struct search_job {
  key_format format;
  std::int64_t rows;
  std::int64_t length;
  std::int64_t count;
  bool is_right;
  const void* sorted;
  const void* values;
  std::int64_t* positions;
};

/// One of the two passes that drop repeats from a sorted vector, a chunk at a time.
struct distinct_job {
  static constexpr std::int64_t chunk = 1024;

  key_format format;
  std::int64_t length;
  const void* sorted;
  /// The first pass writes each chunk's count of new values. The second reads their running sums.
  std::int64_t* counts;
  void* output;  ///< Null in the first pass.
};

void run_cpu_job(const sort_job& job);
void run_cpu_job(const search_job& job);
void run_cpu_job(const distinct_job& job);

/// Hands out parts of one block of scratch memory. By default it only adds up their sizes.
class scratch_parts {
 public:
  /// The block may be null if no bytes are needed.
  static scratch_parts within(void* block) {
    scratch_parts parts;
    parts.block_ = static_cast<std::byte*>(block);
    parts.is_measuring_ = false;
    return parts;
  }

  template <class T = std::byte>
  T* take(std::int64_t count) {
    constexpr std::int64_t alignment = 256;
    const std::int64_t first = (bytes_ + alignment - 1) / alignment * alignment;
    bytes_ = first + count * static_cast<std::int64_t>(sizeof(T));
    return is_measuring() ? nullptr : reinterpret_cast<T*>(block_ + first);
  }

  bool is_measuring() const { return is_measuring_; }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::byte* block_ = nullptr;
  bool is_measuring_ = true;
  std::int64_t bytes_ = 0;
};

// While `scratch` is measuring, these two queue nothing.
void queue_merge_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on);
/// For rows shorter than 2^32 if indices are wanted, and otherwise for whole rows, ascending.
void queue_radix_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on);

void queue_gpu_job(const search_job& job, cudaStream_t on);
void queue_gpu_job(const distinct_job& job, cudaStream_t on);

}  // namespace ndcuda::detail
