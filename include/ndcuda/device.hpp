// GPUs, and which of them a thread uses.
#pragma once

#include <cstdint>
#include <string>

#include "ndcuda/detail/handles.hpp"

namespace ndcuda {

/// What `device::properties` reports.
struct device_properties {
  std::string name;
  int architecture = 0;  ///< Major times ten plus minor, as in sm_90.
  int multiprocessors = 0;
  int max_threads_per_block = 0;
  std::int64_t shared_bytes_per_block = 0;  ///< The most that a kernel can opt in to.
  std::int64_t l2_cache_bytes = 0;
  std::int64_t memory_bytes = 0;
};

/// Names a GPU.
class device {
 public:
  /// Throws `cuda_error` if there is no such GPU.
  explicit device(int index);

  /// Zero without a driver.
  static int count() noexcept;

  /// Where this thread's new arrays go.
  static device current();

  /// CUDA's number for the GPU.
  int native_handle() const noexcept { return index_; }

  /// The GPU's name, architecture and sizes.
  device_properties properties() const;

  /// What CUDA has left. Memory that ndcuda's pool holds does not count as free.
  std::int64_t free_bytes() const;

  friend bool operator==(device, device) = default;

 private:
  int index_;
};

/// Makes a GPU this thread's current one, until the scope ends.
class [[nodiscard]] device_scope {
 public:
  explicit device_scope(device gpu);
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope();

 private:
  bool is_switched_;
};

namespace detail {
device device_holding(const storage_ptr& memory);
}

/// The GPU that a device or managed array or view belongs to.
template <detail::stored A>
device device_of(const A& array) {
  static_assert(detail::gpu_space<detail::space_of<A>>,
                "host and pinned arrays belong to no GPU: use nd::device::current()");
  return detail::device_holding(detail::access::owner(array));
}

}  // namespace ndcuda
