// The headers that NVRTC sees. The build copies their text into the library.
#pragma once

#include <span>

namespace ndcuda::detail {

struct embedded_source {
  const char* name;
  const char* text;
};

std::span<const embedded_source> embedded_sources();

/// A hash of all their names and texts, which the build works out.
const char* embedded_sources_digest();

}  // namespace ndcuda::detail
