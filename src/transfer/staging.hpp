// Large copies between pageable memory and the GPU, through pinned chunks on several threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bounded_vector.hpp"
#include "cuda/timeline.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// Below this, starting threads costs more than CUDA's own staging loses.
inline constexpr std::int64_t min_staged_bytes = std::int64_t{2} << 20;

/// A non-empty strided array in the CPU's memory, as a sequence in the order of a packed layout.
class element_sequence {
 public:
  element_sequence(const array_ref& array, const layout& packed);

  std::int64_t bytes() const { return count_ * item_size_; }

  /// Copies between a stretch of the sequence and packed bytes. Both numbers count bytes.
  void gather(std::int64_t start, std::int64_t bytes, std::byte* to) const;
  void scatter(std::int64_t start, std::int64_t bytes, const std::byte* from) const;

 private:
  struct axis {
    std::int64_t extent;
    std::int64_t byte_stride;
  };

  template <class Visit>
  void for_each_run(std::int64_t start, std::int64_t bytes, const Visit& visit) const;

  std::byte* first_;
  int item_size_;
  std::int64_t count_;
  bounded_vector<axis, max_rank> axes_;  // fastest first, and merged where strides allow
};

/// Copies after the stream's queued work, and has finished when it returns or throws.
void copy_staged(const element_sequence& on_cpu, std::byte* on_gpu, bool is_upload, timeline& line);

}  // namespace ndcuda::detail
