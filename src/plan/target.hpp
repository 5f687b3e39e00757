// What the planner knows of a GPU.
#pragma once

#include <cstdint>

namespace ndcuda::detail {

inline constexpr int vector_bytes = 16;
inline constexpr int sector_bytes = 32;
inline constexpr int cache_line_bytes = 128;
inline constexpr int warp_size = 32;

struct target {
  /// The most that any GPU of its architecture runs as one cluster.
  constexpr int cluster_blocks() const { return architecture >= 90 ? 8 : 1; }

  /// The most threads that share a row. A small GPU may lack room for a cluster of full blocks.
  constexpr int row_threads() const {
    return architecture < 90 ? 1024 : cluster_blocks() * (multiprocessors >= 64 ? 1024 : 512);
  }

  const char* name;
  int architecture;  ///< Major times ten plus minor, as in sm_90.
  int multiprocessors;
  int threads_per_multiprocessor;
  int shared_bytes_per_multiprocessor;
  std::int64_t l2_bytes;
  double bytes_per_second;                 ///< The memory's peak.
  double cycles_per_second;                ///< A multiprocessor's.
  int shared_bytes_per_block = 48 * 1024;  ///< What a kernel gets without asking.
  int registers_per_multiprocessor = 65536;
};

inline constexpr target t4 = {"T4", 75, 40, 1024, 64 << 10, 4 << 20, 320e9, 1.59e9};
inline constexpr target a100 = {"A100", 80, 108, 2048, 164 << 10, 40 << 20, 2039e9, 1.41e9};
inline constexpr target rtx4090 = {"RTX 4090", 89, 128, 1536, 100 << 10, 72 << 20, 1008e9, 2.52e9};
inline constexpr target h100 = {"H100", 90, 132, 2048, 228 << 10, 50 << 20, 3352e9, 1.98e9};
inline constexpr target h200 = {"H200", 90, 132, 2048, 228 << 10, 60 << 20, 4814e9, 1.98e9};
inline constexpr target b200 = {"B200", 100, 148, 2048, 228 << 10, 126 << 20, 7672e9, 1.97e9};

}  // namespace ndcuda::detail
