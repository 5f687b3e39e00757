// What the CPU does before it touches a single element, and how it mostly does nothing.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "ndcuda/detail/core.hpp"
#include "ndcuda/detail/held_node.hpp"

// A call in a loop, however rare, makes a compiler reload every address and stride at each turn,
// unless the callee is pure. Only g++ lets a pure function throw.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && \
    !defined(__SANITIZE_THREAD__)
#define NDCUDA_LOOP_FRIENDLY [[gnu::pure, gnu::noipa, gnu::cold]]
#define NDCUDA_PEEK(word) (word)
#else
#define NDCUDA_LOOP_FRIENDLY [[gnu::noinline, gnu::cold]]
#define NDCUDA_PEEK(word) std::atomic_ref(word).load(std::memory_order_acquire)
#endif

namespace ndcuda::detail {

// Each is a type of its own, so that the compiler knows which stores can change it.
enum class epoch : std::uint64_t {};
enum class settled_epoch : std::uint64_t {};

/// It grows whenever work is queued or an expression is made that element access may have to heed.
/// See src/base/access_epoch.hpp.
extern epoch access_epoch;

/// The first base of `storage`, which inline code may read.
struct storage_head {
  /// For each `use`, the last epoch in which it had nothing to wait for and nothing to save.
  settled_epoch settled_in[2] = {};
  settled_epoch saved_in = {};  ///< The last in which it had nothing to save.
};

/// A loop may keep the epoch from its start, since no thread may race with it on its elements.
inline bool is_settled(storage& memory, use what) noexcept {
  auto& settled = reinterpret_cast<storage_head&>(memory).settled_in[static_cast<int>(what)];
  return static_cast<std::uint64_t>(NDCUDA_PEEK(settled)) >=
         static_cast<std::uint64_t>(NDCUDA_PEEK(access_epoch));
}

/// Bytes of the calling thread that mean nothing. See `prepare_access`.
struct decoy {
  settled_epoch settled;
  alignas(16) std::byte element[16];
};

/// Saves what a write may lose, waits for the GPU, and settles the storage if it can. It first
/// checks the number of indices, as `check_index_count` does.
decoy* settle(const array_ref& array, use what, std::size_t index_count);

/// Throws `index_error` unless there is one index for each axis, or the program follows xtensor.
void check_index_count(std::size_t count, int_span shape);

/// Computes the element of an expression at a row-major position. That is no use of it.
void read_element(const held_node& value, memory_kind where, std::int64_t position, void* item);

}  // namespace ndcuda::detail
