// Finds the user's line that made a call. An operator cannot be given a source_location, so this
// keeps return addresses, and has addr2line read them at exit.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

namespace ndcuda::detail {

/// Innermost first, and then null. It is deep enough to get out of an unoptimised library.
using call_stack = std::array<void*, 20>;

call_stack current_stack() noexcept;

struct call_site {
  std::string name;  ///< "file.cpp:12", or else a function and an address, or else "?".
  bool has_line = false;
};

/// For each stack, the innermost place that is in neither this library nor the standard one.
std::vector<call_site> sites_of(std::span<const call_stack> stacks);

}  // namespace ndcuda::detail
