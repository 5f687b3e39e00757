// Loaded kernels, found by key. A miss goes to the disk cache, and then to the compiler.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace ndcuda::detail {

/// Equal keys must mean equal sources. `make_source` is called only on a miss. When several threads
/// miss on one key, one of them compiles and the others wait.
cudaKernel_t find_kernel(std::span<const std::uint64_t> key, int architecture,
                         const std::function<std::string()>& make_source);

bool is_kernel_loaded(std::span<const std::uint64_t> key, int architecture);

/// Makes later lookups miss in memory, as in a new process. Kernels in use stay valid.
void forget_loaded_kernels();

/// How often `forget_loaded_kernels` has been called, for those who keep kernels themselves.
int loaded_kernels_generation();

}  // namespace ndcuda::detail
