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

/// Takes the elements at the same `count` indices from each row.
struct gather_job {
  key_format format;
  std::int64_t rows;
  std::int64_t length;
  std::int64_t count;
  const void* input;
  const std::int64_t* indices;
  void* output;
};

void run_cpu_job(const sort_job& job);
void run_cpu_job(const search_job& job);
void run_cpu_job(const distinct_job& job);
void run_cpu_job(const gather_job& job);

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
    // Null would tell a job that an output is not wanted, and so change what it measures.
    return reinterpret_cast<T*>(is_measuring() ? &placeholder : block_ + first);
  }

  bool is_measuring() const { return is_measuring_; }
  std::int64_t bytes() const { return bytes_; }

 private:
  alignas(std::max_align_t) static inline std::byte placeholder{};
  std::byte* block_ = nullptr;
  bool is_measuring_ = true;
  std::int64_t bytes_ = 0;
};

/// Chooses among those that follow. While `scratch` is measuring, they queue nothing.
void queue_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on);

void queue_merge_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on);

// These take only jobs that want indices, or whole rows in ascending order.
void queue_network_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on);
void queue_block_radix_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on);
void queue_radix_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on);

/// The elements that a thread and a block take in the merge sort.
inline constexpr std::int64_t merge_step = 17;
inline constexpr std::int64_t merge_tile = 256 * merge_step;

/// The block radix sort pads rows to a multiple of this.
inline constexpr std::int64_t block_radix_step = 512;

/// A network sorts words that hold a key, and for indices a column too.
inline int network_word_bytes(const sort_job& job) {
  const int bytes = job.format.bytes * (job.indices == nullptr ? 1 : 2);
  return bytes < 4 ? 4 : bytes;
}

// The longest rows that each can take on the current GPU, of this job's elements and results.
std::int64_t longest_for_network(const sort_job& job);
std::int64_t longest_for_block_radix(const sort_job& job);
inline std::int64_t longest_for_radix(const sort_job&) { return (std::int64_t{1} << 32) - 1; }

/// For jobs that want indices, and keep at most one element in 128.
void queue_selection(const sort_job& job, scratch_parts& scratch, cudaStream_t on);

void queue_gpu_job(const search_job& job, cudaStream_t on);
void queue_gpu_job(const distinct_job& job, cudaStream_t on);
void queue_gpu_job(const gather_job& job, cudaStream_t on);

}  // namespace ndcuda::detail
