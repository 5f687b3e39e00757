// The program-wide choices that port.hpp makes.
#pragma once

#include <atomic>

namespace ndcuda::detail {

/// Whether some file of the program includes port.hpp. Operators and members ask, since they cannot
/// differ by namespace.
extern std::atomic<bool> follows_xtensor;

/// Whether such a program has asked that named expressions keep their old values.
extern std::atomic<bool> port_saves_values;

inline bool saves_named_expressions() noexcept {
  return !follows_xtensor.load(std::memory_order_relaxed) ||
         port_saves_values.load(std::memory_order_relaxed);
}

}  // namespace ndcuda::detail
