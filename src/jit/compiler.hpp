// NVRTC. It needs no GPU.
#pragma once

#include <string>

namespace ndcuda::detail {

/// The `extern "C"` function that every generated source defines.
inline constexpr const char* entry_name = "ndcuda_kernel";

/// Returns a cubin, or PTX for an architecture that NVRTC does not know. Throws `compile_error`.
std::string compile(const std::string& source, int architecture);

/// Everything but the source on which the result of `compile` depends.
std::string compiler_identity(int architecture);

}  // namespace ndcuda::detail
