// NVTX ranges, which profilers show in the domain "ndcuda".
#pragma once

namespace ndcuda::detail {

class trace_range {
 public:
  explicit trace_range(const char* name) noexcept;
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range();
};

}  // namespace ndcuda::detail
