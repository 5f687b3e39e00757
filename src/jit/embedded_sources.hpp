// The headers that NVRTC sees. The build copies their text into the library.
#pragma once

#include <span>

namespace ndcuda::detail {

struct embedded_source {
  const char* name;
  const char* text;
};

std::span<const embedded_source> embedded_sources();

}  // namespace ndcuda::detail
