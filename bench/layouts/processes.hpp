// Work in child processes.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

namespace bench::layouts {

std::shared_ptr<void> map_shared(std::size_t bytes);

/// Starts as zeros. Children that are started later see the same memory.
template <class T>
std::shared_ptr<T> shared_with_children() {
  static_assert(std::is_trivially_destructible_v<T>);
  return std::static_pointer_cast<T>(map_shared(sizeof(T)));
}

/// The child ends when `work` does, or when this process does.
pid_t start_child(const std::function<void()>& work);

/// Runs `work` in a child, which may call `send` with lines of text, and passes each to `receive`
/// as it comes. Returns how the child ended, or nothing if `work` returned.
using line_sink = std::function<void(const std::string&)>;
std::string run_in_child(const std::function<void(const line_sink& send)>& work,
                         const line_sink& receive);

}  // namespace bench::layouts
