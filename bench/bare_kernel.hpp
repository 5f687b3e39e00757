// Hand-written kernels through plain NVRTC and the CUDA runtime, as baselines.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <vector>

namespace bench {

/// A cubin for the current GPU, with NVRTC's default options and without its cache.
std::vector<char> compile_bare(const std::string& source);

class bare_kernel {
 public:
  /// `name` is that of an `extern "C"` kernel in `source`.
  bare_kernel(const std::string& source, const char* name);

  void launch(unsigned blocks, unsigned threads, void** arguments,
              cudaStream_t on = cudaStreamLegacy) const;

 private:
  std::unique_ptr<CUlib_st, decltype(&cudaLibraryUnload)> library_{nullptr, cudaLibraryUnload};
  cudaKernel_t kernel_ = nullptr;
};

}  // namespace bench
