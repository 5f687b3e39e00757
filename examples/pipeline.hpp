// Streams an array through the GPU in chunks, so that uploads, kernels and downloads overlap.
#pragma once

#include <array>
#include <cstdint>

#include "ndcuda/ndcuda.hpp"

namespace example {

namespace nd = ndcuda;

/// There are no events here: each step waits for what it needs, and for nothing else.
class pipeline {
 public:
  static constexpr int slots = 3;

  explicit pipeline(std::int64_t chunk_size) {
    for (auto& buffer : buffers_) buffer = nd::device_ndarray<float, 1>::from_shape({chunk_size});
  }

  /// Queues `out = sqrt(in) + 1`, a row at a time.
  void run(const nd::pinned_view<float, 2>& out, const nd::pinned_view<const float, 2>& in) {
    for (std::int64_t chunk = 0; chunk < in.shape(0); ++chunk) {
      auto& buffer = buffers_[chunk % slots];
      {
        const nd::stream_scope scope(upload_);
        nd::copy_async(buffer, nd::view(in, chunk));
      }
      {
        const nd::stream_scope scope(compute_);
        buffer = nd::sqrt(buffer) + 1;
      }
      {
        const nd::stream_scope scope(download_);
        nd::copy_async(nd::view(out, chunk), buffer);
      }
    }
  }

 private:
  nd::stream upload_;
  nd::stream compute_;
  nd::stream download_;
  std::array<nd::device_ndarray<float, 1>, slots> buffers_;
};

}  // namespace example
