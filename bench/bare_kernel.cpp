#include "bare_kernel.hpp"

#include <nvrtc.h>

#include <cstddef>
#include <stdexcept>

#include "cases/memory.hpp"

namespace bench {
namespace {

void check_nvrtc(nvrtcResult status, const char* call) {
  if (status != NVRTC_SUCCESS) {
    throw std::runtime_error(std::string(call) + ": " + nvrtcGetErrorString(status));
  }
}

int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "cudaDeviceGetAttribute");
  return value;
}

bool nvrtc_has_cache() {
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor), "nvrtcVersion");
  return major > 12 || (major == 12 && minor >= 9);
}

}  // namespace

std::vector<char> compile_bare(const std::string& source) {
  const std::string architecture =
      "-arch=sm_" + std::to_string(10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
                                   device_attribute(cudaDevAttrComputeCapabilityMinor));
  std::vector<const char*> options = {architecture.c_str()};
  if (nvrtc_has_cache()) options.push_back("--no-cache");

  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "bare.cu", 0, nullptr, nullptr),
              "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> guard(&program,
                                                                            nvrtcDestroyProgram);
  check_nvrtc(nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()),
              "nvrtcCompileProgram");
  std::size_t size = 0;
  check_nvrtc(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
  std::vector<char> cubin(size);
  check_nvrtc(nvrtcGetCUBIN(program, cubin.data()), "nvrtcGetCUBIN");
  return cubin;
}

bare_kernel::bare_kernel(const std::string& source, const char* name) {
  const std::vector<char> cubin = compile_bare(source);
  cudaLibrary_t library = nullptr;
  check_cuda(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
             "cudaLibraryLoadData");
  library_.reset(library);
  check_cuda(cudaLibraryGetKernel(&kernel_, library, name), "cudaLibraryGetKernel");
}

void bare_kernel::launch(unsigned blocks, unsigned threads, void** arguments,
                         cudaStream_t on) const {
  check_cuda(cudaLaunchKernel(kernel_, dim3(blocks), dim3(threads), arguments, 0, on),
             "cudaLaunchKernel");
}

}  // namespace bench
