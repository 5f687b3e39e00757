#include "cuda/device.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "ndcuda/device.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/runtime.hpp"

namespace ndcuda {
namespace detail {
namespace {

struct census {
  cudaError_t status = cudaSuccess;
  int devices = 0;
};

const census& take_census() noexcept {
  static const census found = [] {
    census result;
    result.status = cudaGetDeviceCount(&result.devices);
    ignore_cuda_error(result.status);
    if (result.status != cudaSuccess) result.devices = 0;
    return result;
  }();
  return found;
}

const char* advice_for(cudaError_t status) {
  if (!is_sticky(status)) return "";
  if (checks_each_launch())
    return ". The error is sticky: the GPU is unusable until the process restarts";
  return ". The error is sticky: it may come from any earlier kernel, and the GPU is unusable "
         "until "
         "the process restarts. Run with NDCUDA_SYNC=1 to find the kernel";
}

}  // namespace

bool is_sticky(cudaError_t status) {
  // By number, since some have no name in CUDA 12.8.
  constexpr std::array codes = {214, 226, 700, 702, 710, 714, 715,
                                716, 717, 718, 719, 721, 810, 911};
  return std::ranges::find(codes, static_cast<int>(status)) != codes.end();
}

bool checks_each_launch() noexcept {
  static const bool is_on = [] {
    const char* const value = std::getenv("NDCUDA_SYNC");
    return value != nullptr && *value != '\0' && std::string_view(value) != "0";
  }();
  return is_on;
}

void throw_cuda_error(cudaError_t status, const char* operation) {
  ignore_cuda_error(status);  // or the user's next cudaGetLastError would report it again
  throw cuda_error(text(operation, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status),
                        ")", advice_for(status)),
                   static_cast<int>(status));
}

int device_count() noexcept { return take_census().devices; }

int current_device() {
  if (device_count() == 0) {
    const cudaError_t cause = take_census().status;
    throw_cuda_error(cause == cudaSuccess ? cudaErrorNoDevice : cause,
                     "no GPU is available (host arrays need none; see nd::gpu_available)");
  }
  int device = 0;
  if (device_count() > 1) check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

int attribute_of(int device, cudaDeviceAttr which) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
  return value;
}

int architecture_of(int device) {
  // Never destroyed, so that destructors of statics can still run statements.
  static const auto* const architectures = [] {
    std::vector<int> found;
    for (int each = 0; each < device_count(); ++each) {
      found.push_back(10 * attribute_of(each, cudaDevAttrComputeCapabilityMajor) +
                      attribute_of(each, cudaDevAttrComputeCapabilityMinor));
    }
    return new std::vector<int>(std::move(found));
  }();
  return architectures->at(static_cast<std::size_t>(device));
}

}  // namespace detail

bool gpu_available() noexcept { return detail::device_count() > 0; }

device::device(int index) : index_(index) {
  if (index >= 0 && index < count()) return;
  detail::current_device();  // says why there is none at all
  throw cuda_error(detail::text("device: there is no GPU ", index, ", only 0 to ", count() - 1),
                   cudaErrorInvalidDevice);
}

int device::count() noexcept { return detail::device_count(); }

device device::current() { return device(detail::current_device()); }

device_properties device::properties() const {
  cudaDeviceProp found{};
  detail::check_cuda(cudaGetDeviceProperties(&found, index_), "device::properties");
  return {.name = found.name,
          .architecture = 10 * found.major + found.minor,
          .multiprocessors = found.multiProcessorCount,
          .max_threads_per_block = found.maxThreadsPerBlock,
          .shared_bytes_per_block = static_cast<std::int64_t>(found.sharedMemPerBlockOptin),
          .l2_cache_bytes = found.l2CacheSize,
          .memory_bytes = static_cast<std::int64_t>(found.totalGlobalMem)};
}

std::int64_t device::free_bytes() const {
  const detail::device_guard on(index_);
  std::size_t free = 0;
  std::size_t total = 0;
  detail::check_cuda(cudaMemGetInfo(&free, &total), "device::free_bytes");
  return static_cast<std::int64_t>(free);
}

device_scope::device_scope(device gpu) : previous_(device::current()) {
  if (gpu != previous_) detail::check_cuda(cudaSetDevice(gpu.native_handle()), "device_scope");
}

device_scope::~device_scope() {
  if (device::count() > 1) detail::ignore_cuda_error(cudaSetDevice(previous_.native_handle()));
}

}  // namespace ndcuda
